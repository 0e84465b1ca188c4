package safetensors

import (
	"bytes"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
)

var sample = []safetensorstest.Tensor{
	{Name: "matrix", DType: "BF16", Shape: []int{2, 3}, Data: []byte("twelve bytes")},
	{Name: "empty", DType: "F16", Shape: []int{0, 3}, Data: []byte{}},
	{Name: "scalar", DType: "F32", Shape: []int{}, Data: []byte("four")},
	{Name: "other", DType: "F8_E4M3", Shape: []int{5}, Data: []byte("eight")},
}

type folder map[string][]byte

func (f folder) open(t *testing.T) (*File, error) {
	dir := t.TempDir()
	for name, content := range f {
		modelfiletest.Write(t, dir, name, content)
	}
	return OpenFolder(dir)
}

func sharded() folder {
	return folder{
		IndexName:       []byte(`{"weight_map": {"matrix": "a.safetensors", "empty": "a.safetensors", "scalar": "b.safetensors", "other": "b.safetensors"}}`),
		"a.safetensors": safetensorstest.Bytes(sample[:2]...),
		"b.safetensors": safetensorstest.Bytes(sample[2:]...),
	}
}

func TestReadsWhatWasWritten(t *testing.T) {
	for name, files := range map[string]folder{"single": {SingleName: safetensorstest.Bytes(sample...)}, "sharded": sharded()} {
		f, err := files.open(t)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		var got []safetensorstest.Tensor
		for _, tensor := range f.Tensors {
			data, err := io.ReadAll(tensor.Data)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, safetensorstest.Tensor{Name: tensor.Name, DType: tensor.DType, Shape: tensor.Shape, Data: data})
			if encoding, ok := tensor.Type(); ok != (tensor.Name != "other") || ok && encoding.String() != tensor.DType {
				t.Errorf("%s has type %v, %v", tensor.DType, encoding, ok)
			}
		}
		if !reflect.DeepEqual(got, sample) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := safetensorstest.Bytes(sample...)
	for size := range whole {
		_, err := parse(bytes.NewReader(whole[:size]), int64(size))
		modelfiletest.WantError(t, err, "truncated")
	}
}

const sound = `{"dtype":"F32","shape":[2],"data_offsets":[0,8]}`

// lies are headers for 16 bytes of data, and what their errors say.
var lies = map[string]string{
	`[]`:                                    "not a safetensors file",
	`{"a":`:                                 "damaged header",
	`{"a":` + sound:                         "damaged header",
	`{"a":null}`:                            "not described by",
	`{"a":` + sound + `,"a":` + sound + `}`: "comes twice",
	`{"a":` + sound + `,"b":` + sound + `}`: "overlap",

	`{"a":{"dtype":"F32","shape":[2],"data_offsets":[0]}}`:                       "not described by",
	`{"a":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}}`:                     "needs 12",
	`{"a":{"dtype":"F32","shape":[-2,-1],"data_offsets":[0,8]}}`:                 "impossible shape",
	`{"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`: "impossible shape",
	`{"a":{"dtype":"F32","shape":[1,1,1,1,1,1,1,1,2],"data_offsets":[0,8]}}`:     "9 dimensions",
	`{"a":{"dtype":"F32","shape":[2],"data_offsets":[-8,0]}}`:                    "impossible offsets",
	`{"a":{"dtype":"U8","shape":[2],"data_offsets":[0,9223372036854775807]}}`:    "impossible offsets",
	`{"a":{"dtype":"F32","shape":[1000000000],"data_offsets":[0,4000000000]}}`:   "truncated",
}

func TestLiesAreRefused(t *testing.T) {
	files := map[string]string{
		"\xff\xff\xff\xff\xff\xff\xff\xff{}":                                   "the limit is 32 MiB",
		string(safetensorstest.Frame(`{"a":`+strings.Repeat("[", 1<<20), nil)): "max depth",
	}
	for header, want := range lies {
		files[string(safetensorstest.Frame(header, make([]byte, 16)))] = want
	}
	for file, want := range files {
		_, err := folder{SingleName: []byte(file)}.open(t)
		modelfiletest.WantError(t, err, SingleName, want)
	}
}

func TestABadFolderNamesTheFile(t *testing.T) {
	const b = "b.safetensors"
	for name, c := range map[string]struct {
		change func(folder)
		want   string
	}{
		"missing shard":  {func(f folder) { delete(f, b) }, b + ": this shard is missing"},
		"LFS pointer":    {func(f folder) { f[b] = []byte("version https://git-lfs.github.com/spec/v1\n") }, b + ": this is a Git LFS pointer"},
		"wrong shard":    {func(f folder) { f[b] = f["a.safetensors"] }, b + `: it holds tensor "matrix"`},
		"missing tensor": {func(f folder) { f[b] = safetensorstest.Bytes(sample[2]) }, b + `: it lacks tensor "other"`},
		"escaping shard": {func(f folder) { f[IndexName] = []byte(`{"weight_map": {"a": "../a"}}`) }, "not a file in the model's folder"},
		"empty index":    {func(f folder) { f[IndexName] = []byte(`{}`) }, "lists 0 shards"},
		"no index":       {func(f folder) { delete(f, IndexName) }, "there is no " + SingleName},
		"PyTorch":        {func(f folder) { clear(f); f["pytorch_model.bin"] = []byte("PK") }, "PyTorch .bin"},
	} {
		t.Run(name, func(t *testing.T) {
			files := sharded()
			c.change(files)
			_, err := files.open(t)
			modelfiletest.WantError(t, err, c.want)
		})
	}
}

func TestALongIndexIsRefused(t *testing.T) {
	dir := t.TempDir()
	modelfiletest.Write(t, dir, IndexName, []byte(`{"weight_map": {"a": "x", "b": "x", "c": "x"}}`))
	_, err := readIndex(filepath.Join(dir, IndexName), 2)
	modelfiletest.WantError(t, err, "more than 2 tensors")
}

func FuzzParse(f *testing.F) {
	f.Add(safetensorstest.Bytes(sample...))
	for header := range lies {
		f.Add(safetensorstest.Frame(header, make([]byte, 16)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tensors, err := parse(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		left := int64(len(data))
		for _, tensor := range tensors {
			n, err := io.Copy(io.Discard, tensor.Data)
			left -= n
			if err != nil || n != tensor.Data.Size() || left < 0 {
				t.Fatalf("tensor %q gave %d of %d bytes, leaving %d: %v", tensor.Name, n, tensor.Data.Size(), left, err)
			}
		}
	})
}
