import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config(js.configs.recommended, {
  files: ["src/**/*.ts", "src/**/*.tsx"],
  extends: [ts.configs.strictTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    // Descriptions come from the fabric, and must stay text.
    "no-restricted-syntax": ["error", "JSXAttribute[name.name='dangerouslySetInnerHTML']", "MemberExpression[property.name='innerHTML']"],
  },
});
