package schema_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"testing"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// constants returns the exported constants of package hw by the type that
// opens their group.
func constants(t *testing.T) map[string][]string {
	paths, _ := filepath.Glob("../../hw/*.go")
	found := map[string][]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			group, ok := decl.(*ast.GenDecl)
			if !ok || group.Tok != token.CONST {
				continue
			}
			kind, _ := group.Specs[0].(*ast.ValueSpec).Type.(*ast.Ident)
			for _, spec := range group.Specs {
				if name := spec.(*ast.ValueSpec).Names[0]; name.IsExported() {
					found[kind.String()] = append(found[kind.String()], name.Name)
				}
			}
		}
	}
	return found
}

func TestNamesFollowTheSource(t *testing.T) {
	source := constants(t)
	for kind, names := range map[string]schema.Names{
		"TableKind": schema.Tables, "Command": schema.Commands, "EventKind": schema.Events, "Features": schema.Features,
	} {
		if !slices.Equal(names, source[kind]) {
			t.Errorf("names.go lists the constants of hw.%s as\n%v, want\n%v", kind, names, source[kind])
		}
	}
}

func TestFieldsReachTheirMembers(t *testing.T) {
	var got, want hw.Port
	want.GUID = 1 << 63
	want.LID = 0x12345
	want.FECEnabled.HDR = 0xabcd
	want.EnforceInbound = true
	for name, value := range map[string]uint64{"GUID": 1 << 63, "lid": 0x12345, "FECEnabled.HDR": 0xabcd, "EnforceInbound": 1} {
		f := schema.Port.Find(name)
		f.Set(&got, value)
		if f.Get(&want) != value || f.Config != (name != "GUID") {
			t.Errorf("%s reads %#x, Config %v", name, f.Get(&want), f.Config)
		}
	}
	if got != want {
		t.Errorf("got\n%+v, want\n%+v", got, want)
	}
}
