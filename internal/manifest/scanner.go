package manifest

import (
	"bufio"
	"errors"
	"io"
)

// A scanner finds where JSON values end and drops the indentation, which is
// most of a kubectl dump. It leaves their syntax for the decoder to check.
type scanner struct {
	in   *bufio.Reader
	line int
	text []byte // the objects being read, outermost first
}

// window returns at least one unread byte.
func (s *scanner) window() ([]byte, error) {
	if _, err := s.in.Peek(1); errors.Is(err, io.EOF) {
		return nil, errorAt(s.line, "invalid JSON: the input ends inside a value")
	} else if err != nil {
		return nil, err
	}
	return s.in.Peek(s.in.Buffered())
}

// skip moves past bytes of the window, which cannot fail.
func (s *scanner) skip(n int) {
	_, _ = s.in.Discard(n)
}

// next skips white space, and returns the byte after it without reading it.
func (s *scanner) next() (byte, error) {
	for {
		window, err := s.window()
		if err != nil {
			return 0, err
		}
		for i, c := range window {
			if classes[c] != space {
				s.skip(i)
				return c, nil
			}
			if c == '\n' {
				s.line++
			}
		}
		s.skip(len(window))
	}
}

// expect reads one of two punctuation marks.
func (s *scanner) expect(a, b byte) (byte, error) {
	c, err := s.next()
	if err != nil {
		return 0, err
	}
	if c != a && c != b {
		return 0, s.unexpected("'" + string(a) + "'")
	}
	s.skip(1)
	return c, nil
}

func (s *scanner) unexpected(want string) error {
	r, _, _ := s.in.ReadRune() // the caller has peeked at it
	return errorAt(s.line, "invalid JSON: found %q, expected %s", r, want)
}

// elements reads an array or object that ends with closer. It calls element
// for each item or member.
func (s *scanner) elements(closer byte, element func() error) error {
	s.skip(1)
	c, err := s.next()
	if err == nil && c == closer {
		s.skip(1)
	}
	for err == nil && c != closer {
		if err = element(); err == nil {
			c, err = s.expect(',', closer)
		}
	}
	return err
}

type class uint8

const (
	literal class = iota
	space
	quote
	opener
	closer
	separator
)

var classes = [256]class{
	' ': space, '\t': space, '\r': space, '\n': space,
	'"': quote, '{': opener, '[': opener, '}': closer, ']': closer, ',': separator, ':': separator,
}

// value appends the next value to s.text, and returns that part.
func (s *scanner) value() ([]byte, error) {
	c, err := s.next()
	if err != nil {
		return nil, err
	}
	if classes[c] == closer || classes[c] == separator {
		return nil, s.unexpected("a value")
	}
	from, line := len(s.text), s.line
	var at position
	for done := false; !done; {
		window, err := s.window()
		if err != nil {
			return nil, err
		}
		var n int
		n, done = s.copyValue(window, &at)
		s.skip(n)
		if len(s.text) > MaxDocument {
			return nil, errorAt(line, "a single JSON object may have at most %d MiB", MaxDocument>>20)
		}
	}
	if at.inString {
		return nil, errorAt(s.line, "invalid JSON: a string is not closed on its line")
	}
	return s.text[from:], nil
}

// A position is the state of a value between two windows.
type position struct {
	depth             int
	inString, escaped bool
}

// copyValue appends the start of window to s.text, up to the end of the value
// or a line break in a string. It returns the number of bytes that it took.
func (s *scanner) copyValue(window []byte, at *position) (n int, done bool) {
	copied := 0
	for n < len(window) && !done {
		if at.inString {
			n = at.skipString(window, n)
			done = at.inString && n < len(window) || !at.inString && at.depth == 0
			continue
		}
		switch class := classes[window[n]]; {
		case class == literal:
		case class == quote:
			at.inString = true
		case class == opener:
			at.depth++
		case at.depth == 0: // what ends a bare number or word is not part of it
			done = true
			continue
		case class == closer:
			at.depth--
			done = at.depth == 0
		case class == space:
			s.text = append(s.text, window[copied:n]...)
			if classes[s.text[len(s.text)-1]] == literal {
				s.text = append(s.text, ' ') // "1 2" must not become 12
			}
			n = s.skipSpace(window, n)
			copied = n
			continue
		}
		n++
	}
	s.text = append(s.text, window[copied:n]...)
	return n, done
}

// skipString returns the index after the closing quote, or of a line break.
func (at *position) skipString(window []byte, n int) int {
	for escaped := at.escaped; n < len(window); n++ {
		switch c := window[n]; {
		case c == '\n':
			return n
		case escaped:
			escaped, at.escaped = false, false
		case c == '\\':
			escaped, at.escaped = true, true
		case c == '"':
			at.inString = false
			return n + 1
		}
	}
	return n
}

func (s *scanner) skipSpace(window []byte, n int) int {
	const indent = "        "
	for n < len(window) && classes[window[n]] == space {
		if window[n] == '\n' {
			s.line++
		}
		n++
		for len(window)-n >= len(indent) && string(window[n:n+len(indent)]) == indent {
			n += len(indent)
		}
	}
	return n
}
