package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Reader reads files, directories and standard input. The zero value is
// ready, and has no standard input. It holds no state of its own.
type Reader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress, if set, is called on the caller's goroutine as input is read,
	// with the bytes read so far from all paths and the size of them all. The
	// total is 0 if it is unknown, as for a pipe.
	Progress func(read, total int64)
}

// ReadPaths is [Read] for each path in turn. A directory stands for the .yaml,
// .yml and .json files under it at any depth, in order of name, leaving out
// names that begin with a dot. It is an error if there are none.
func (r Reader) ReadPaths(paths []string, visit func(runtime.Object) error) error {
	var list inputs
	for _, path := range paths {
		if err := list.add(path); err != nil {
			return err
		}
	}
	m := &meter{report: r.Progress}
	if !list.unsized {
		m.total = list.size
	}
	for _, path := range list.paths {
		if err := r.readPath(path, m, visit); err != nil {
			return err
		}
	}
	return nil
}

const stdinPath = "-"

func (r Reader) readPath(path string, m *meter, visit func(runtime.Object) error) error {
	if path == stdinPath {
		const name = "standard input"
		if r.Stdin == nil {
			return &fileError{name: name, err: errors.New("not available")}
		}
		return Read(name, io.TeeReader(r.Stdin, m), visit)
	}
	file, err := os.Open(path)
	if err != nil {
		return pathError(path, err)
	}
	defer func() { _ = file.Close() }() // only read from
	return Read(path, io.TeeReader(file, m), visit)
}

// inputs is what is to be read.
type inputs struct {
	paths   []string
	size    int64
	unsized bool
}

func (in *inputs) add(path string) error {
	if path == stdinPath {
		in.paths, in.unsized = append(in.paths, path), true
		return nil
	}
	before := len(in.paths)
	if err := in.walk(path, nil); err != nil {
		return err
	}
	if len(in.paths) == before {
		return &fileError{name: path, err: errors.New("no .yaml, .yml or .json file in this directory")}
	}
	return nil
}

// walk follows symbolic links, except those that lead back to a parent.
func (in *inputs) walk(path string, parents []fs.FileInfo) error {
	wanted := len(parents) == 0 || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil && (wanted || !errors.Is(err, fs.ErrNotExist)):
		return pathError(path, err)
	case err != nil || slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
		return nil
	case !info.IsDir():
		if wanted {
			in.paths = append(in.paths, path)
			in.size += info.Size()
			in.unsized = in.unsized || !info.Mode().IsRegular()
		}
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return pathError(path, err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := in.walk(filepath.Join(path, entry.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

// pathError names the path once.
func pathError(path string, err error) error {
	if e := (*fs.PathError)(nil); errors.As(err, &e) {
		err = e.Err
	}
	return &fileError{name: path, err: err}
}

// A meter reports the bytes written to it.
type meter struct {
	report      func(read, total int64)
	read, total int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.read += int64(len(p))
	if m.report != nil {
		m.report(m.read, m.total)
	}
	return len(p), nil
}
