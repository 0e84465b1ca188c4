package plan

import "fmt"

// For each number of boards, on gigabit and on ten times that: the tokens a second
// in decoding and in prompts, and the ranks that work, in how many stages.
func ExampleChoose() {
	for _, n := range []int{1, 2, 4, 8, 16, 32, 64} {
		fmt.Printf("| %d |", n)
		for _, link := range []Link{gigabit, {30e-6, 1 / 1170e6}} {
			p, err := Choose(Request{Shape: mistral, Nodes: boards(n, 7*gib, link), Split: Auto, Context: 4096})
			if err != nil {
				panic(err)
			}
			working := 0
			for _, stage := range p.Stages {
				working += len(stage)
			}
			fmt.Printf(" %.1f | %.0f | %d in %d |", p.Decode, p.Prompt, working, len(p.Stages))
		}
		fmt.Println()
	}
	// Output:
	// | 1 | 2.3 | 11 | 1 in 1 | 2.3 | 11 | 1 in 1 |
	// | 2 | 4.3 | 20 | 2 in 1 | 4.4 | 21 | 2 in 1 |
	// | 4 | 7.8 | 35 | 4 in 1 | 8.5 | 40 | 4 in 1 |
	// | 8 | 12.3 | 55 | 8 in 1 | 15.5 | 73 | 8 in 1 |
	// | 16 | 15.1 | 71 | 16 in 1 | 22.7 | 110 | 16 in 1 |
	// | 32 | 16.4 | 81 | 32 in 1 | 30.3 | 159 | 32 in 1 |
	// | 64 | 16.2 | 120 | 64 in 2 | 33.9 | 199 | 64 in 1 |
}
