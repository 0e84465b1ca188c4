package engine

import (
	"context"
	"flag"
	"strconv"
	"testing"

	"github.com/goclust/goclust/engine/internal/picture"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

var (
	towerModel   = flag.String("tower-model", "", "the model for BenchmarkTower")
	towerMMProj  = flag.String("tower-mmproj", "", "its mmproj file, if it needs one")
	towerPicture = flag.String("tower-picture", "", "the image that it sees")
)

// BenchmarkTower times all that comes between an image's file and its vectors.
func BenchmarkTower(b *testing.B) {
	if *towerModel == "" {
		b.Skip("needs -tower-model and -tower-picture")
	}
	p, err := picture.Read(mustRead(b, *towerPicture))
	if err != nil {
		b.Fatal(err)
	}
	rankstest.Run(b, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		m, err := Load(ctx, c, *towerModel, &Options{MMProj: *towerMMProj})
		if err != nil {
			return err
		}
		defer m.Close(ctx)
		if m.seer == nil {
			return m.blind
		}
		err = m.seer.load(ctx)
		for i := 0; err == nil && b.Loop(); i++ {
			_, err = m.seer.see(ctx, p, strconv.Itoa(i))
		}
		return err
	})
}
