package vision

import (
	"context"
	"image"
	"math"
)

// A Filter is a way to resample. The numbers are Pillow's, as in a processor's config.
type Filter int

// The filters.
const (
	Lanczos Filter = iota + 1
	Bilinear
	Bicubic
)

// reach returns the distance from which its weight is 0.
func (f Filter) reach() float64 { return [...]float64{Lanczos: 3, Bilinear: 1, Bicubic: 2}[f] }

func (f Filter) weight(x float64) float64 {
	const a = -0.5
	switch x = math.Abs(x); {
	case x >= f.reach():
		return 0
	case f == Bilinear:
		return 1 - x
	case f == Lanczos:
		return sinc(x) * sinc(x/3)
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	}
	return ((a*x-5*a)*x+8*a)*x - 4*a
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// A blend is the consecutive pixels that make one of the result.
type blend struct {
	first   int
	weights []int32
}

// blends returns those for one axis, and the bits that their weights have after the point.
// To get torch's very bytes, that is as many as leave the largest within 16 bits.
func (f Filter) blends(from, to int) (all []blend, bits int) {
	scale := float64(from) / float64(to)
	stretch := max(1, scale)
	all = make([]blend, to)
	exact, largest := make([][]float64, to), 0.0
	for i := range all {
		centre, reach, sum := scale*(float64(i)+0.5), f.reach()*stretch, 0.0
		all[i].first = max(0, int(centre-reach+0.5))
		for at := all[i].first; at < min(from, int(centre+reach+0.5)); at++ {
			w := f.weight((float64(at) - centre + 0.5) / stretch)
			exact[i], sum = append(exact[i], w), sum+w
		}
		for j := range exact[i] {
			exact[i][j] /= sum
			largest = max(largest, exact[i][j])
		}
	}
	for bits < 22 && math.Round(math.Ldexp(largest, bits+1)) <= math.MaxInt16 {
		bits++
	}
	for i := range all {
		for _, w := range exact[i] {
			all[i].weights = append(all[i].weights, int32(math.Round(math.Ldexp(w, bits))))
		}
	}
	return all, bits
}

func toByte(sum int32, bits int) uint8 { return uint8(min(255, max(0, (sum+1<<(bits-1))>>bits))) }

// resize resamples with antialiasing: first the rows and then the columns, each to whole bytes.
func (f Filter) resize(ctx context.Context, picture *image.RGBA, size image.Point) (*image.RGBA, error) {
	if picture.Rect.Dx() != size.X {
		picture = f.resizeRows(ctx, picture, size.X)
	}
	if picture.Rect.Dy() != size.Y {
		picture = f.resizeColumns(ctx, picture, size.Y)
	}
	return picture, context.Cause(ctx)
}

func (f Filter) resizeRows(ctx context.Context, src *image.RGBA, width int) *image.RGBA {
	dst := image.NewRGBA(image.Rect(0, 0, width, src.Rect.Dy()))
	blends, bits := f.blends(src.Rect.Dx(), width)
	for y := 0; y < dst.Rect.Dy() && ctx.Err() == nil; y++ {
		from, to := src.Pix[y*src.Stride:], dst.Pix[y*dst.Stride:]
		for x, blend := range blends {
			var r, g, b int32
			for i, w := range blend.weights {
				pixel := from[4*(blend.first+i):][:3]
				r, g, b = r+w*int32(pixel[0]), g+w*int32(pixel[1]), b+w*int32(pixel[2])
			}
			to[4*x], to[4*x+1], to[4*x+2], to[4*x+3] = toByte(r, bits), toByte(g, bits), toByte(b, bits), 255
		}
	}
	return dst
}

func (f Filter) resizeColumns(ctx context.Context, src *image.RGBA, height int) *image.RGBA {
	dst := image.NewRGBA(image.Rect(0, 0, src.Rect.Dx(), height))
	blends, bits := f.blends(src.Rect.Dy(), height)
	sums := make([]int32, dst.Stride)
	for y := 0; y < height && ctx.Err() == nil; y++ {
		clear(sums)
		for i, w := range blends[y].weights {
			for x, value := range src.Pix[(blends[y].first+i)*src.Stride:][:len(sums)] {
				sums[x] += w * int32(value)
			}
		}
		for x, sum := range sums {
			dst.Pix[y*dst.Stride+x] = toByte(sum, bits)
		}
	}
	return dst
}
