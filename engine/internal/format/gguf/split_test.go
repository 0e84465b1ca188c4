package gguf

import (
	"fmt"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/internal/testkit/need"
)

func partName(number int) string { return fmt.Sprintf("m-%05d-of-00003.gguf", number) }

// sampleParts splits the sample into its metadata and its two tensors.
func sampleParts() map[string]gguftest.File {
	whole := sample()
	parts := map[string]gguftest.File{}
	for i, part := range []gguftest.File{
		{Metadata: whole.Metadata},
		{Metadata: map[string]any{}, Tensors: whole.Tensors[:1]},
		{Metadata: map[string]any{}, Tensors: whole.Tensors[1:]},
	} {
		part.Metadata["split.no"], part.Metadata["split.count"], part.Metadata["split.tensors.count"] = uint16(i), uint16(3), int32(2)
		parts[partName(i+1)] = part
	}
	return parts
}

func writeParts(t *testing.T, parts map[string]gguftest.File) string {
	dir := t.TempDir()
	for name, part := range parts {
		modelfiletest.Write(t, dir, name, part.Bytes())
	}
	return dir
}

func TestAnyPartOpensTheWhole(t *testing.T) {
	dir := writeParts(t, sampleParts())
	for number := 1; number <= 3; number++ {
		f := mustOpen(t, filepath.Join(dir, partName(number)))
		check(t, f.String, "text", "héllo")
		if got := contents(t, f); !reflect.DeepEqual(got, sample().Tensors) {
			t.Errorf("from part %d, the tensors are %v", number, got)
		}
	}
}

func TestAMergedFileIsWhole(t *testing.T) {
	merged := sample()
	merged.Metadata["split.count"] = uint16(0)
	if f := mustOpen(t, gguftest.Write(t, merged)); len(f.Tensors) != 2 {
		t.Errorf("%d tensors, want 2", len(f.Tensors))
	}
}

func TestABadPartIsNamed(t *testing.T) {
	type parts = map[string]gguftest.File
	first, second, third := partName(1), partName(2), partName(3)
	for name, c := range map[string]struct {
		change      func(parts)
		named, want string
	}{
		"missing":       {func(p parts) { delete(p, third) }, third, "part 3 of 3 is missing"},
		"first missing": {func(p parts) { delete(p, first) }, first, "part 1 of 3 is missing"},
		"misplaced":     {func(p parts) { p[third] = p[second] }, third, "not part 3 of the same model"},
		"foreign":       {func(p parts) { p[third] = sample() }, third, "not a part of a split model"},
		"renamed":       {func(p parts) { p[second] = p[third] }, second, "must end in -00003-of-00003.gguf"},
		"truncated":     {func(p parts) { p[third].Tensors[0].Data = nil }, third, "truncated"},
		"repeated":      {func(p parts) { p[third].Tensors[0].Name = "vector" }, second, "comes twice"},
		"emptied":       {func(p parts) { p[third] = gguftest.File{Metadata: p[third].Metadata} }, second, "hold 1 tensors and declare 2"},
		"too many":      {func(p parts) { p[second].Metadata["split.count"] = uint16(60000) }, second, "limits are 999 parts"},
	} {
		t.Run(name, func(t *testing.T) {
			p := sampleParts()
			c.change(p)
			_, err := Open(filepath.Join(writeParts(t, p), second))
			modelfiletest.WantError(t, err, c.named+": ", c.want)
		})
	}
}

func TestRealPartsEqualTheRealWhole(t *testing.T) {
	whole := mustOpen(t, need.Shared(t, "data/stories260K/stories260K-f32.gguf"))
	split := mustOpen(t, need.Shared(t, "data/stories260K/split/stories260K-00003-of-00003.gguf"))
	check(t, split.Int, "llama.block_count", 5)
	if len(whole.Tensors) != 48 || !reflect.DeepEqual(contents(t, split), contents(t, whole)) {
		t.Errorf("the %d tensors of the parts differ from the %d of the whole", len(split.Tensors), len(whole.Tensors))
	}
}
