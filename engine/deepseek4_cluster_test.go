//go:build cluster

package engine

import (
	"testing"

	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func TestAHeadWithStreamsAndAWindow(t *testing.T) {
	usual := modelstest.Headed
	modelstest.Headed = []string{"deepseek4"}
	defer func() { modelstest.Headed = usual }()
	t.Run("splits", TestAHeadGuessesAlikeUnderEverySplitAndLeavesTheLogitsAlone)
	t.Run("rewinds and forks", TestAHeadGuessesAlikeAfterRewindsAndForks)
	t.Run("steps saved", TestAHeadSavesStepsAndKeepsTheText)
	t.Run("moves", TestAHeadOutlivesARankAndReachesANewcomer)
	t.Run("allocations", TestAGuessAllocatesNothing)
	t.Run("quantised", TestAHeadIsQuantisedWithItsModel)
}
