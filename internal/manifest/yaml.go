package manifest

import (
	"bytes"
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
	first := repeats.Errors[0]
	if bytes.Contains(text, []byte("<<")) {
		// A MapSlice holds the keys as written, without merged ones.
		written, err := parseYAML[yaml.MapSlice](text, false)
		if err == nil && !slices.ContainsFunc(written, func(m yaml.MapSlice) bool { return repeatsKey(m) }) {
			return parseYAML[any](text, false)
		}
	}
	if strings.Contains(first, `"apiVersion"`) || strings.Contains(first, `"kind"`) {
		first += `; is a "---" missing between two documents?`
	}
	return nil, errors.New(first)
}

func repeatsKey(node any) bool {
	switch node := node.(type) {
	case []any:
		return slices.ContainsFunc(node, repeatsKey)
	case yaml.MapSlice:
		seen := make(map[string]bool, len(node))
		for _, item := range node {
			key := fmt.Sprint(item.Key)
			if seen[key] || repeatsKey(item.Value) {
				return true
			}
			seen[key] = true
		}
	}
	return false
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

var yamlPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// yamlError turns the parser's line, counted from start, into the file's. An
// error with no line of its own gets the document's.
func yamlError(err error, start, line int) error {
	text := err.Error()
	prefix := yamlPrefix.FindStringSubmatch(text)
	if n, err := strconv.Atoi(prefix[1]); err == nil {
		line = start + n - 1
	}
	return errorAt(line, "invalid YAML: %s", text[len(prefix[0]):])
}
