package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// maxFileSize is far above the size of any real configuration.
const maxFileSize = 1 << 20

// document is a TOML file whose syntax is right.
type document struct {
	path   string
	data   []byte
	top    map[string]any
	values map[string]string // by dotted key, in lower case
}

func readSmallFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: a configuration has at most 1 MiB", path)
	}
	return data, err
}

func readDocument(path string) (*document, error) {
	data, err := readSmallFile(path)
	if err != nil {
		return nil, err
	}
	doc := &document{path: path, data: bytes.TrimPrefix(data, []byte("\ufeff")), values: map[string]string{}}
	if err := toml.Unmarshal(doc.data, &doc.top); err != nil {
		return nil, doc.locate(err)
	}
	for key, value := range doc.top {
		key = strings.ToLower(key)
		table, isTable := value.(map[string]any)
		if !isTable {
			doc.values[key] = fmt.Sprint(value)
		}
		for inner, value := range table {
			doc.values[key+"."+strings.ToLower(inner)] = fmt.Sprint(value)
		}
	}
	return doc, nil
}

// has reports whether the document has a top-level key, in any letter case.
func (doc *document) has(key string) bool {
	for written := range doc.top {
		if strings.EqualFold(written, key) {
			return true
		}
	}
	return false
}

// part is a top-level key, and a pointer to what it is read into.
type part struct {
	key  string
	into any
}

// decode reads the document into its parts. The decoder finds unknown keys and
// their lines only when it fills a struct, so this makes one of the parts.
func (doc *document) decode(parts []part) error {
	var fields []reflect.StructField
	for i, p := range parts {
		if reflect.ValueOf(p.into).Kind() != reflect.Pointer {
			return fmt.Errorf("the section [%s] is a %T, not a pointer", p.key, p.into)
		}
		fields = append(fields, reflect.StructField{
			Name: fmt.Sprint("Part", i),
			Type: reflect.TypeOf(p.into),
			Tag:  reflect.StructTag(fmt.Sprintf("toml:%q", p.key)),
		})
	}
	whole := reflect.New(reflect.StructOf(fields))
	for i, p := range parts {
		whole.Elem().Field(i).Set(reflect.ValueOf(p.into))
	}
	err := toml.NewDecoder(bytes.NewReader(doc.data)).DisallowUnknownFields().Decode(whole.Interface())
	if err != nil {
		return doc.locate(err)
	}
	return nil
}

// locate puts the file and line before each of the decoder's complaints.
func (doc *document) locate(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var all []error
		for _, e := range unknown.Errors {
			line, _ := e.Position()
			all = append(all, fmt.Errorf("%s:%d: %q is an unknown key", doc.path, line, strings.Join(e.Key(), ".")))
		}
		return errors.Join(all...)
	}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		return fmt.Errorf("%s:%d: %s", doc.path, line, withoutStruct(e))
	}
	return fmt.Errorf("%s: %w", doc.path, err)
}

// withoutStruct names the key in place of the Go struct that holds it, which the
// decoder spells out in full for a value of the wrong type.
func withoutStruct(e *toml.DecodeError) string {
	complaint, field, found := strings.Cut(e.Error(), " into struct field ")
	if !found {
		return complaint
	}
	_, wanted, _ := strings.Cut(field, " of type ")
	return fmt.Sprintf("%s into %q, which is of type %s", complaint, strings.Join(e.Key(), "."), strings.TrimPrefix(wanted, "*"))
}
