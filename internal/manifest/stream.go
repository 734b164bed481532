package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// A stream cuts an input into JSON values and pieces of YAML. Every byte goes
// to one parser or the other, comments included, so a wrong cut is an error and
// never a lost document.
type stream struct {
	scanner
	out *pipeline

	yaml    []byte // the piece being gathered
	start   int    // its first line
	content int    // its first line that is more than a comment or marker, or 0
}

const spaces = " \t\r\n"

func (s *stream) run() error {
	for {
		const lookahead = 512
		ahead, err := s.in.Peek(lookahead)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(ahead) == 0:
			return s.flush()
		case s.content == 0 && startsJSON(ahead):
			if err = s.flush(); err == nil {
				err = s.document(s.out)
			}
		default:
			err = s.yamlLine(ahead)
		}
		if err != nil {
			return err
		}
	}
}

// startsJSON tells JSON from YAML's flow style by the quotes on the first key.
func startsJSON(text []byte) bool {
	text = bytes.TrimLeft(bytes.TrimPrefix(bytes.TrimLeft(text, " \t"), []byte("[")), spaces)
	text, object := bytes.CutPrefix(text, []byte("{"))
	return object && bytes.HasPrefix(bytes.TrimLeft(text, spaces), []byte(`"`))
}

func (s *stream) yamlLine(ahead []byte) error {
	opens, closes := marker(ahead, "---"), marker(ahead, "...")
	if opens && s.content > 0 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if len(s.yaml) == 0 {
		s.start = s.line
	}
	from := len(s.yaml)
	if err := s.appendLine(); err != nil {
		return err
	}
	line := s.yaml[from:]
	if opens || closes {
		line = line[len("---"):]
	}
	text := bytes.TrimLeft(line, spaces)
	blank := len(text) == 0 || text[0] == '#' || line[0] == '%'
	if !blank && s.content == 0 {
		s.content = s.line
	} else if s.content == 0 { // the parser refuses a tab even where it indents nothing
		copy(line, bytes.ReplaceAll(line[:len(line)-len(text)], []byte("\t"), []byte(" ")))
	}
	s.line++
	if closes && blank {
		if s.content == 0 {
			copy(s.yaml[from:], "   ") // the parser refuses to end a document that it has not begun
		}
		return s.flush()
	}
	return nil
}

func marker(text []byte, mark string) bool {
	rest, ok := bytes.CutPrefix(text, []byte(mark))
	return ok && (len(rest) == 0 || bytes.ContainsAny(rest[:1], spaces))
}

func (s *stream) appendLine() error {
	for {
		part, err := s.in.ReadSlice('\n')
		if len(s.yaml)+len(part) > MaxDocument {
			return errorAt(s.start, "a YAML document may have at most %d MiB; use JSON (kubectl get -o json), which has no limit for lists", MaxDocument>>20)
		}
		s.yaml = append(s.yaml, part...)
		switch {
		case err == nil || errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// flush reads the piece of YAML gathered so far.
func (s *stream) flush() error {
	piece, line := s.yaml, max(s.start, s.content)
	s.yaml, s.content = s.yaml[:0], 0
	if len(bytes.TrimLeft(piece, spaces)) == 0 {
		return nil
	}
	documents, err := yamlToJSON(piece)
	if err != nil {
		return yamlError(err, s.start, line)
	}
	for _, text := range documents {
		converted := scanner{in: bufio.NewReader(bytes.NewReader(text)), line: line}
		if err := converted.document(s.out); err != nil {
			return err
		}
	}
	return nil
}
