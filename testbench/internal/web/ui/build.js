// Bundles src into ../page, which the binary embeds, with the licences of the libraries in it.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: { app: "src/main.tsx", style: "src/style.css" },
  outdir: "../page",
  bundle: true,
  minify: true,
  target: "es2022",
  metafile: true,
  banner: { js: "// Built from ../ui by npm run build. LICENSES.txt lists the libraries in it." },
});
copyFileSync("src/index.html", "../page/index.html");

const libraries = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/[^/]+/) ?? []));
const notices = [...libraries].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return `${name} ${version} (${license})\n\n${readFileSync(`${folder}/LICENSE`, "utf8").trim()}\n`;
});
writeFileSync("../page/LICENSES.txt", notices.join("\n----------------------------------------\n\n"));
