package manifest

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v2"
)

var errSyntax = errors.New("invalid")

// A stream cuts an input into JSON values and pieces of YAML. Every byte goes
// to one parser or the other, comments included, so a wrong cut is an error and
// never a lost document.
type stream struct {
	in   *bufio.Reader
	line int
	out  *pipeline

	yaml    []byte // the piece being gathered
	start   int    // its first line
	content int    // its first line that is more than a comment or marker, or 0
}

var (
	// JSON is told from YAML's flow style by the quotes on the first key.
	startsJSON = regexp.MustCompile(`^[ \t]*(\[\s*)?\{\s*"`)
	marker     = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
)

func (s *stream) run() error {
	for {
		ahead, err := s.in.Peek(512)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(ahead) == 0:
			return s.flush()
		case bytes.HasPrefix(ahead, []byte("==== START logs for container")):
			return errorAt(s.line, "this is a kubectl cluster-info dump with logs in it; dump with --output-directory, and read that directory")
		case s.content == 0 && startsJSON.Match(ahead):
			if err = s.flush(); err == nil {
				s.line, err = readJSON(s.in, s.line, s.out)
			}
		default:
			err = s.yamlLine(ahead)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) yamlLine(ahead []byte) (err error) {
	marked := (ahead[0] == '-' || ahead[0] == '.') && marker.Match(ahead)
	closes := marked && ahead[0] == '.'
	if marked && !closes && s.content > 0 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	from := len(s.yaml)
	if from == 0 {
		s.start = s.line
	}
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = s.in.ReadSlice('\n')
		if s.yaml = append(s.yaml, part...); len(s.yaml) > MaxDocument {
			return errorAt(s.start, "a YAML document may have at most %d MiB; use JSON (kubectl get -o json), which has no limit for lists", MaxDocument>>20)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	line := s.yaml[from:]
	if marked {
		line = line[len("---"):]
	}
	text := bytes.TrimLeft(line, " \t\r\n")
	blank := len(text) == 0 || text[0] == '#' || line[0] == '%'
	if !blank && s.content == 0 {
		s.content = s.line
	} else if s.content == 0 { // the parser refuses a tab even where it indents nothing
		copy(line, bytes.ReplaceAll(line[:len(line)-len(text)], []byte("\t"), []byte(" ")))
	}
	if s.line++; !closes || !blank {
		return nil
	} else if s.content == 0 {
		copy(s.yaml[from:], "   ") // the parser refuses to end a document that it has not begun
	}
	return s.flush()
}

// flush reads the piece of YAML gathered so far. It calls the parser that is
// beneath sigs.k8s.io/yaml, which itself would stop after one document without
// saying so, and would expand aliases without limit.
func (s *stream) flush() error {
	piece, line := s.yaml, max(s.start, s.content)
	s.yaml, s.content = s.yaml[:0], 0
	// Of a repeated key the last counts, but here that would lose a whole object.
	if at := min(repeatOf(piece, "\napiVersion:"), repeatOf(piece, "\nkind:")); at >= 0 {
		return errorAt(s.start+1+bytes.Count(piece[:at], []byte("\n")), `%w YAML: apiVersion and kind are repeated; is a "---" missing between two objects?`, errSyntax)
	}
	for parser := yaml.NewDecoder(bytes.NewReader(piece)); ; {
		var document any
		var converted cappedBuffer
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return yamlError(err, piece, s.start, line)
		} else if document == nil {
			continue
		}
		if err := json.MarshalWrite(&converted, document, fromYAML); err != nil {
			if e := (*json.SemanticError)(nil); errors.As(err, &e) {
				err = fmt.Errorf("%s has a key or a value that JSON cannot hold; quote it if it is text", fieldPath(e.JSONPointer))
			}
			return errorAt(line, "%w YAML: %w", errSyntax, err)
		}
		if _, err := readJSON(bufio.NewReader(&converted.text), line, s.out); err != nil {
			return err
		}
	}
}

// repeatOf returns where a key at the start of a line comes a second time, or -1.
func repeatOf(piece []byte, key string) int {
	if last := bytes.LastIndex(piece, []byte(key)); last >= 0 && (bytes.HasPrefix(piece, []byte(key[1:])) || bytes.Contains(piece[:last], []byte(key))) {
		return last
	}
	return -1
}

// fromYAML writes a key such as "on" or "true" as text, as kubectl does.
var fromYAML = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
	json.WithMarshalers(json.MarshalToFunc(func(e *jsontext.Encoder, b bool) error {
		if kind, length := e.StackIndex(e.StackDepth()); kind == '{' && length%2 == 0 {
			return e.WriteToken(jsontext.String(strconv.FormatBool(b)))
		}
		return e.WriteToken(jsontext.Bool(b))
	})))

type cappedBuffer struct{ text bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > 2*MaxDocument {
		return 0, fmt.Errorf("the document expands to more than %d MiB", 2*MaxDocument>>20)
	}
	return b.text.Write(p)
}

var (
	yamlPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	// The parser counts lines from 0 in these errors, and from 1 in the others.
	fromZero = regexp.MustCompile(`did not find expected (key|node content|<document start>|'-' indicator|',' or)`)
	// The parser often trips only on a line after these.
	pasted = regexp.MustCompile("(?m)^[ \t]*(//|```)|:\u00a0")
)

// yamlError turns the parser's line, counted from start, into the file's. An
// error with no line of its own gets the document's.
func yamlError(err error, piece []byte, start, line int) error {
	text := err.Error()
	prefix := yamlPrefix.FindStringSubmatch(text)
	if n, err := strconv.Atoi(prefix[1]); err == nil {
		if line = start + n; !fromZero.MatchString(text) {
			line--
		}
	}
	// The line is quoted, as the fault may be a character that cannot be seen.
	lines := bytes.SplitN(piece, []byte("\n"), line-start+2)
	near := lines[min(max(line-start, 0), len(lines)-1)]
	if at := slices.IndexFunc(lines[:len(lines)-1], pasted.Match); at >= 0 {
		return errorAt(start+at, "%w YAML or JSON: %q has a // comment, a Markdown fence or a no-break space; take it out", errSyntax, excerpt(string(lines[at])))
	}
	return errorAt(line, "%w YAML: %s, near %q", errSyntax, text[len(prefix[0]):], excerpt(string(near)))
}
