//go:build api

package api

import (
	"go/ast"
	"regexp"
	"testing"

	"github.com/goclust/goclust/internal/testkit/apirecord"
)

func TestVariablesAreAsRecorded(t *testing.T) {
	// A name that ends in an underscore is a prefix, which only goclust itself completes.
	tr, variable := loadTree(t), regexp.MustCompile(`^"(GOCLUST_[A-Z0-9_]*[A-Z0-9])=?"$`)
	var names []string
	for _, path := range tr.product() {
		for _, file := range tr.parse(path) {
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && variable.MatchString(literal.Value) {
					names = append(names, variable.ReplaceAllString(literal.Value, "$1"))
				}
			}
		}
	}
	apirecord.Check(t, "variables.txt", names)
}
