package window

import (
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/ranks"
)

// Select chooses the elements that a Pattern does.
func (p Place) Select(pattern ranks.Pattern) Place {
	return p.choose("Select", func(e layout.Elements) (layout.Selection, error) { return e.Pattern(layout.SelectionOf(pattern)) })
}
