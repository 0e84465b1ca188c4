// Package plural counts things in messages.
package plural

import "fmt"

// Of returns "1 rank" or "2 ranks", for a noun that takes an s.
func Of(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
