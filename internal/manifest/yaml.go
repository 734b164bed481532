package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"
)

// yamlToJSON converts every document of text that is not empty. It uses
// kubectl's parser, and like kubectl gives a scalar its type whatever the field
// expects. sigs.k8s.io/yaml would stop after one document without saying so.
func yamlToJSON(text []byte) ([][]byte, error) {
	documents, err := parseYAML[any](text, true)
	if repeats := (*yaml.TypeError)(nil); errors.As(err, &repeats) {
		documents, err = parseWithOverrides(text, repeats)
	}
	if err != nil {
		return nil, err
	}
	var out [][]byte
	for _, document := range documents {
		if document == nil {
			continue
		}
		converted, err := appendJSON(nil, document)
		if err != nil {
			return nil, err
		}
		out = append(out, converted)
	}
	return out, nil
}

func parseYAML[T any](text []byte, strict bool) ([]T, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.SetStrict(strict)
	var documents []T
	for {
		var document T
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// parseWithOverrides sorts out repeated keys. The strict parser also counts a
// key that overrides one merged in with <<, which is no mistake.
func parseWithOverrides(text []byte, repeats *yaml.TypeError) ([]any, error) {
	fault := repeats.Errors[0]
	if bytes.Contains(text, []byte("<<")) {
		// A MapSlice holds the keys as written, without merged ones.
		if written, err := parseYAML[yaml.MapSlice](text, false); err == nil {
			key := ""
			for _, document := range written {
				key = cmp.Or(key, repeatedKey(document))
			}
			if key == "" {
				return parseYAML[any](text, false)
			}
			fault = repeats.Errors[max(0, slices.IndexFunc(repeats.Errors, func(e string) bool { return strings.Contains(e, key) }))]
		}
	}
	if strings.Contains(fault, `"apiVersion"`) || strings.Contains(fault, `"kind"`) {
		fault += `; is a "---" missing between two documents?`
	}
	return nil, errors.New(fault)
}

// repeatedKey returns the first one as the parser prints it, or "".
func repeatedKey(node any) (key string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			key = cmp.Or(key, repeatedKey(item))
		}
	case yaml.MapSlice:
		seen := make(map[string]bool, len(node))
		for _, item := range node {
			printed := fmt.Sprintf("%#v", item.Key)
			if seen[printed] {
				return cmp.Or(key, printed)
			}
			seen[printed], key = true, cmp.Or(key, repeatedKey(item.Value))
		}
	}
	return key
}

func appendJSON(dst []byte, node any) (_ []byte, err error) {
	if len(dst) > 2*MaxDocument {
		return nil, fmt.Errorf("the document expands to more than %d MiB", 2*MaxDocument>>20)
	}
	switch node := node.(type) {
	case map[any]any:
		return appendMapping(dst, node)
	case []any:
		dst = append(dst, '[')
		for i, item := range node {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = appendJSON(dst, item); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	}
	scalar, err := json.Marshal(node)
	if err != nil {
		return nil, fmt.Errorf("%v is not a value that Kubernetes takes; quote it if it is text", node)
	}
	return append(dst, scalar...), nil
}

func appendMapping(dst []byte, mapping map[any]any) (_ []byte, err error) {
	type entry struct {
		key   string
		value any
	}
	entries := make([]entry, 0, len(mapping))
	for key, value := range mapping {
		if key == nil {
			return nil, errors.New("a key is null; quote it if it is text")
		}
		entries = append(entries, entry{fmt.Sprint(key), value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for i, e := range entries {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(dst, e.key); err != nil {
			return nil, err
		}
		if dst, err = appendJSON(append(dst, ':'), e.value); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

var (
	yamlPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	// The parser counts lines from 0 in these errors, and from 1 in the others.
	fromZero = regexp.MustCompile(`did not find expected (key|node content|<document start>|'-' indicator|',' or)`)
)

// yamlError turns the parser's line, counted from start, into the file's. An
// error with no line of its own gets the document's.
func yamlError(err error, start, line int) error {
	text := err.Error()
	prefix := yamlPrefix.FindStringSubmatch(text)
	if n, err := strconv.Atoi(prefix[1]); err == nil {
		if line = start + n; !fromZero.MatchString(text) {
			line--
		}
	}
	return errorAt(line, "invalid YAML: %s", text[len(prefix[0]):])
}
