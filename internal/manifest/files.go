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

	"github.com/podfit/podfit/internal/text"
)

// ReadPaths is [Read] for each path in turn. A directory stands for the .yaml,
// .yml and .json files under it at any depth, in order of name, but for names
// that begin with a dot. There, what is not a Kubernetes object is skipped.
func (r Reader) ReadPaths(paths []string, visit func(runtime.Object) error) error {
	in := inputs{progress: r.Progress}
	for _, path := range paths {
		before := len(in.files)
		if path == "-" {
			in.files, in.unsized = append(in.files, path), true
		} else if err := in.walk(path, nil); err != nil {
			return err
		} else if len(in.files) == before {
			return pathError(path, errors.New("no .yaml, .yml or .json file in this directory"))
		}
	}
	if in.unsized {
		in.size = 0
	}
	var strays []string
	for _, path := range in.files {
		p := &pipeline{Reader: r, name: path, visit: visit, inDirectory: !slices.Contains(paths, path)}
		if err := in.read(p); err != nil {
			return err
		} else if p.strayed {
			strays = append(strays, path)
		}
	}
	if len(strays) > 0 && r.Note != nil {
		r.Note("skipped what is not a Kubernetes object in " + text.Count(len(strays), "file") + ": " + text.Some(strays, len(strays)))
	}
	return nil
}

// inputs is what is to be read.
type inputs struct {
	files      []string
	done, size int64
	unsized    bool
	progress   func(read, total int64)
}

func (in *inputs) read(p *pipeline) error {
	if p.name == "-" {
		if p.name = "standard input"; p.Stdin == nil {
			return p.place(errors.New("not available"))
		}
		return p.read(io.TeeReader(p.Stdin, in))
	} else if base := filepath.Base(p.name); base == "kustomization.yaml" || base == "kustomization.yml" {
		p.note(&inputError{name: p.name, err: errKustomization})
		return nil
	}
	file, err := os.Open(p.name)
	if err != nil {
		return pathError(p.name, err)
	}
	defer func() { _ = file.Close() }() // only read from
	err = p.read(io.TeeReader(file, in))
	// A file that cannot be parsed is a stray only if no object could hide in it.
	if errors.Is(err, errSyntax) && p.inDirectory && !mentionsAPIVersion(file) {
		p.strayed, err = true, nil
	}
	return err
}

func mentionsAPIVersion(file *os.File) bool {
	content, err := io.ReadAll(io.NewSectionReader(file, 0, MaxDocument))
	return err != nil || strings.Contains(strings.ReplaceAll(string(content), "\x00", ""), "apiVersion") // in UTF-16 too
}

// Write counts the bytes that have been read.
func (in *inputs) Write(p []byte) (int, error) {
	if in.done += int64(len(p)); in.progress != nil {
		in.progress(in.done, in.size)
	}
	return len(p), nil
}

// walk follows symbolic links, except those that lead back to a parent.
func (in *inputs) walk(path string, parents []fs.FileInfo) error {
	wanted := len(parents) == 0 || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil && (wanted || !errors.Is(err, fs.ErrNotExist)):
		return pathError(path, err)
	case err != nil || !wanted && !info.IsDir() || slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
		return nil
	case !info.IsDir():
		in.files, in.size, in.unsized = append(in.files, path), in.size+info.Size(), in.unsized || !info.Mode().IsRegular()
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return pathError(path, err)
	}
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = in.walk(filepath.Join(path, entry.Name()), append(parents, info))
		}
	}
	return err
}

// pathError names the path once.
func pathError(path string, err error) error {
	if e := (*fs.PathError)(nil); errors.As(err, &e) {
		err = e.Err
	}
	return &inputError{name: path, err: err}
}
