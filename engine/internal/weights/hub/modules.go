package hub

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/models"
)

// getModules gets the settings of what follows an encoder's transformer, and lists its weights.
func getModules(rev revision, dir string, get func(names []string) error) (weights []string, _ error) {
	if err := get(slices.DeleteFunc(models.EncoderFiles(), func(name string) bool { return !rev.has(name) })); err != nil {
		return nil, err
	}
	settings, weights, err := models.ModuleFiles(dir)
	if err != nil {
		return nil, err
	}
	return weights, get(settings)
}
