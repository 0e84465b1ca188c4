package figure

import (
	"fmt"
	"html"
	"strings"
)

// Colours of bars.
const (
	Blue  = "#7fb2e0"
	Green = "#8fcf9b"
	Grey  = "#c4c4c4"
)

// A Plot is a bar for each of some ratios.
type Plot struct {
	Title, Key string
	Longest    float64 // ratio, past which a bar is cut off
	Bars       []Bar
}

// A Bar is a ratio with its range over the rounds.
type Bar struct {
	Name, Colour     string
	Ratio, Low, High float64
}

// SVG draws the plot.
func (p Plot) SVG() string {
	const left, width, top, pitch = 270.0, 416.0, 56, 22
	x := func(ratio float64) float64 { return left + width*min(1, ratio/p.Longest) }
	bottom := top + pitch*len(p.Bars)
	var b strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="sans-serif" font-size="12">`, left+width+60, bottom+30)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="12" y="22" font-size="15" font-weight="bold">%s</text>`, html.EscapeString(p.Title))
	draw(`<text x="12" y="40" fill="#555">%s</text>`, html.EscapeString(p.Key))
	for ratio, colour := 0.0, map[bool]string{true: "#333", false: "#ddd"}; ratio <= p.Longest; ratio += 0.5 {
		draw(`<path d="M%.0f %dV%d" stroke="%s"/>`, x(ratio), top, bottom, colour[ratio == 1])
		draw(`<text x="%.0f" y="%d" text-anchor="middle">%.1f</text>`, x(ratio), bottom+16, ratio)
	}
	for i, bar := range p.Bars {
		y := top + pitch*i + pitch/2
		draw(`<text x="%.0f" y="%d" text-anchor="end">%s</text>`, left-8, y+4, html.EscapeString(bar.Name))
		draw(`<path d="M%.0f %dH%.1f" stroke="%s" stroke-width="14"/>`, left, y, x(bar.Ratio), bar.Colour)
		draw(`<path d="M%.1f %dH%.1f" stroke="#333"/>`, x(bar.Low), y, x(bar.High))
		draw(`<text x="%.0f" y="%d">%.2f</text>`, left+width+14, y+4, bar.Ratio)
	}
	draw(`</svg>`)
	return b.String()
}
