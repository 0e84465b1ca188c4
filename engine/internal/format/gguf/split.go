package gguf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
)

const maxParts = 999

// partSuffix ends the name of each part of a split file.
var partSuffix = regexp.MustCompile(`-\d{5}-of-\d{5}\.gguf$`)

// splitInfo is what each part says about itself. The first part alone carries
// the model's metadata.
type splitInfo struct {
	index, parts int64
	tensors      int64 // in all parts
}

// isSplit is false for files merged from parts, which keep a count of 0.
func (f *File) isSplit() bool {
	parts, err := Optional(f.Int, "split.count", 1)
	return err != nil || parts > 1
}

func (f *File) splitInfo() (splitInfo, error) {
	index, errIndex := f.Int("split.no")
	parts, errParts := f.Int("split.count")
	tensors, errTensors := f.Int("split.tensors.count")
	if err := cmp.Or(errIndex, errParts, errTensors); err != nil {
		return splitInfo{}, fmt.Errorf("%s: not a part of a split model: %w", f.Path, err)
	}
	if index < 0 || index >= parts || parts > maxParts || tensors > maxTensors {
		return splitInfo{}, fmt.Errorf("%s: it claims to be part %d of %d with %d tensors in all, and the limits are %d parts and %d tensors; download it again",
			f.Path, index+1, parts, tensors, maxParts, maxTensors)
	}
	return splitInfo{index, parts, tensors}, nil
}

func (s splitInfo) suffix() string { return fmt.Sprintf("-%05d-of-%05d.gguf", s.index+1, s.parts) }

// openSplit opens every part of the file that named is a part of.
func openSplit(named *File) (*File, error) {
	info, err := named.splitInfo()
	if err != nil {
		return nil, err
	}
	if partSuffix.FindString(named.Path) != info.suffix() {
		return nil, fmt.Errorf("%s: this is part %d of %d of a split model; its name must end in %s, with the other parts beside it",
			named.Path, info.index+1, info.parts, info.suffix())
	}
	whole := &File{Path: named.Path}
	if err := whole.gather(partSuffix.ReplaceAllString(named.Path, ""), info); err != nil {
		return nil, errors.Join(err, whole.Close())
	}
	return whole, nil
}

func (f *File) gather(stem string, want splitInfo) error {
	for want.index = range want.parts {
		path := stem + want.suffix()
		part, err := openPart(path)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: part %d of %d is missing; put all the parts in one folder", path, want.index+1, want.parts)
		}
		if err != nil {
			return err
		}
		f.Files = append(f.Files, part.Files...)
		f.Tensors = append(f.Tensors, part.Tensors...)
		if want.index == 0 {
			f.metadata, f.metadataEnd = part.metadata, part.metadataEnd
		}
		got, err := part.splitInfo()
		if err != nil {
			return err
		}
		if got != want || int64(len(f.Tensors)) > want.tensors {
			return fmt.Errorf("%s: this is not part %d of the same model as %s; download all the parts again", path, want.index+1, f.Path)
		}
	}
	if int64(len(f.Tensors)) != want.tensors {
		return fmt.Errorf("%s: the parts hold %d tensors and declare %d; download them all again", f.Path, len(f.Tensors), want.tensors)
	}
	if err := checkNames(f.Tensors); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}
