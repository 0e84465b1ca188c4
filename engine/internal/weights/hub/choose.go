package hub

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

const defaultQuant = "Q4_K_M"

// wantsFolder reports whether the name means the repository as a Hugging Face
// folder, and not one of its GGUF files.
func wantsFolder(rev revision, selector string, weights bool) bool {
	if selector != "" && (!strings.HasSuffix(selector, ".safetensors") || path.Dir(selector) != "." || !rev.has(selector)) {
		return false
	}
	if !weights {
		return rev.has(tokenizer.VocabularyFile(rev.has))
	}
	return rev.has("config.json") && (rev.has(safetensors.SingleName) || rev.has(safetensors.IndexName))
}

// smallFiles lists all that is read of a folder but its weights.
func smallFiles(rev revision) []string {
	lacks := func(name string) bool { return !rev.has(name) }
	return append(tokenizer.FolderFiles(rev.has), slices.DeleteFunc(checkpoint.ProcessorFiles(), lacks)...)
}

// ggufModel is a GGUF file, or the parts of a split one.
type ggufModel struct {
	stem  string // the path without the part's number or the extension
	parts int    // 0 if it is not split
}

var ggufPattern = regexp.MustCompile(`^(.+?)(?:-\d{5}-of-(00\d{3}))?\.gguf$`)

func parseGGUFName(name string) (ggufModel, bool) {
	match := ggufPattern.FindStringSubmatch(name)
	if match == nil {
		return ggufModel{}, false
	}
	parts, _ := strconv.Atoi(match[2]) // empty if not split
	return ggufModel{match[1], parts}, true
}

func (m ggufModel) files() []string {
	if m.parts == 0 {
		return []string{m.stem + ".gguf"}
	}
	names := make([]string, m.parts)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%05d-of-%05d.gguf", m.stem, i+1, m.parts)
	}
	return names
}

// ggufModels lists each model once, even if it is there both whole and split,
// and leaves out the GGUF files that are not language models.
func ggufModels(rev revision) []ggufModel {
	byStem := map[string]ggufModel{}
	for name := range rev.files {
		m, ok := parseGGUFName(name)
		lower := strings.ToLower(path.Base(m.stem))
		if !ok || strings.Contains(lower, "mmproj") || strings.HasPrefix(lower, "imatrix") || strings.HasSuffix(lower, ".imatrix") ||
			strings.HasPrefix(lower, models.HeadFilePrefix) || path.Dir(name) == "MTP" {
			continue
		}
		if other, seen := byStem[m.stem]; !seen || m.parts < other.parts {
			byStem[m.stem] = m
		}
	}
	return slices.SortedFunc(maps.Values(byStem), func(a, b ggufModel) int { return cmp.Compare(a.stem, b.stem) })
}

// chooseGGUF returns the files of the one model that selector names: by its
// path, by its file's name, or by its quantisation.
func chooseGGUF(rev revision, selector string) ([]string, error) {
	if m, ok := parseGGUFName(selector); ok && rev.has(selector) {
		return m.files(), nil
	}
	all := ggufModels(rev)
	if len(all) == 0 && selector == "" {
		return nil, errors.New("the repository has neither a GGUF file nor config.json with safetensors weights; choose one that has")
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("the repository has no GGUF files; drop :%s, or name a repository of GGUF files", selector)
	}
	if len(all) == 1 && selector == "" {
		return all[0].files(), nil
	}

	wanted := cmp.Or(selector, defaultQuant)
	if m, ok := parseGGUFName(wanted); ok {
		wanted = m.stem
	}
	// Q4_0 is not Q4_0_4_4, and F16 is not BF16.
	word := regexp.MustCompile(`(?i)(^|[-._/])` + regexp.QuoteMeta(wanted) + `($|[-./])`)
	matches := slices.DeleteFunc(slices.Clone(all), func(m ggufModel) bool { return !word.MatchString(m.stem) })
	switch len(matches) {
	case 0:
		return nil, fmt.Errorf("no GGUF file matches %s; end the name in :QUANT or :FILE for one of %s", wanted, describe(all))
	case 1:
		return matches[0].files(), nil
	default:
		return nil, fmt.Errorf("several GGUF files match %s; end the name in :FILE for one of %s", wanted, describe(matches))
	}
}

func describe(all []ggufModel) string {
	const most = 12
	var names []string
	for _, m := range all[:min(len(all), most)] {
		names = append(names, m.files()[0])
	}
	if len(all) > most {
		names = append(names, fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(names, ", ")
}
