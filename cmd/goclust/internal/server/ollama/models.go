package ollama

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

func listModels(ctx context.Context, q *dialect.Query) (object, error) {
	var models []object
	for _, m := range q.Models.List(ctx) {
		model := summarise(m)
		model["modified_at"], model["capabilities"] = modified(m), capabilities(m)
		models = append(models, model)
	}
	return object{"models": models}, nil
}

func listLoaded(ctx context.Context, q *dialect.Query) (object, error) {
	models := []object{}
	for _, m := range q.Models.List(ctx) {
		if m.Context == 0 {
			continue
		}
		model := summarise(m)
		// A distant time is how Ollama says that no timer unloads a model.
		model["expires_at"], model["context_length"], model["size_vram"] = m.Since.AddDate(200, 0, 0), m.Context, m.GPUBytes
		models = append(models, model)
	}
	return object{"models": models}, nil
}

func showModel(ctx context.Context, q *dialect.Query) (object, error) {
	m, err := q.Models.Find(ctx, cmp.Or(q.Text("model"), q.Text("name")))
	if err = cmp.Or(q.Finish(), err); err != nil {
		return nil, err
	}
	info := object{"general.basename": m.Name}
	if family := m.Architecture; m.Known {
		info["general.architecture"], info["general.parameter_count"] = family, m.Parameters
		info[family+".block_count"], info[family+".embedding_length"] = m.Layers, cmp.Or(m.Dimensions, m.Width)
		info[family+".context_length"] = cmp.Or(m.Context, m.Description.Context)
	}
	return object{
		"details": details(m), "model_info": info, "capabilities": capabilities(m), "template": m.Template, "modified_at": modified(m),
		"modelfile": "", "parameters": "",
	}, nil
}

func summarise(m dialect.Listing) object {
	// Clients use the digest only to tell models apart, and hashing the weights would take minutes.
	digest := sha256.Sum256(fmt.Append(nil, m.Name, m.Bytes, m.Modified.UnixNano()))
	return object{"name": m.Name, "model": m.Name, "size": m.Bytes, "digest": fmt.Sprintf("%x", digest), "details": details(m)}
}

func modified(m dialect.Listing) time.Time { return cmp.Or(m.Modified, m.Since) }

func details(m dialect.Listing) object {
	size, unit := humanize.ComputeSI(float64(m.Parameters))
	return object{
		"parent_model": "", "format": m.Format, "family": m.Architecture, "families": strings.Fields(m.Architecture), "quantization_level": m.Type,
		"parameter_size": fmt.Sprintf("%.1f%s", size, strings.NewReplacer("k", "K", "G", "B").Replace(unit)),
	}
}

func capabilities(m dialect.Listing) []string {
	if m.Known && m.Kind != engine.Generation {
		return []string{string(m.Kind)} // "embedding" is Ollama's word too
	}
	list := []string{"completion"}
	if m.Template != "" || !m.Known { // clients would never try a model that had none
		list = append(list, "tools")
	}
	if m.Reasons {
		list = append(list, "thinking")
	}
	if m.Sees {
		list = append(list, "vision")
	}
	if m.Infills {
		list = append(list, "insert")
	}
	return list
}
