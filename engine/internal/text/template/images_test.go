package template

import (
	"slices"
	"strings"
	"testing"
)

var testMarks = ImageMarks{"<|open|>", "<|image|>", "<|close|>"}

func showing(role, before, spelling, after string) Message {
	return Message{Role: role, Content: before + after, Images: []Image{{At: len(before), Spelling: spelling}}}
}

func TestImagesAreSpelledInTheirPlaces(t *testing.T) {
	const onlyParts = `{% for m in messages %}{{ m.role }}{{ ":" if m.content[0].type == "image" else ": " }}{% for p in m.content %}` +
		`{{ "<|image|>" if p.type == "image" else p.text }}{% endfor %};{% endfor %}`
	chat := &Chat{Marks: testMarks, Messages: []Message{showing("user", "", "[1]", "a <|image|>"), {Role: "assistant", Content: "b"}, showing("user", "c", "[2]", "d")}}
	for source, want := range map[string]string{
		onlyParts: "user:[1]a <|image|>;assistant: b;user: c[2]d;",
		`{% for m in messages %}{{ m.content }};{% endfor %}`: "<|open|>[1]<|close|>a <|image|>;b;c<|open|>[2]<|close|>d;",
	} {
		if p := promptOf(t, over(t, source, asControl), chat); p.String() != want || !slices.Equal(p.Images, []int{0, 1}) {
			t.Errorf("got %q with the images %v; want %q", p, p.Images, want)
		}
	}
}

func TestImagesFollowResultsThatAreReordered(t *testing.T) {
	second, first := showing("tool", "", "[2]", ""), showing("tool", "", "[1]", "")
	second.CallID, first.CallID = "b", "a"
	chat := &Chat{Marks: testMarks, Tools: []Tool{{Name: "f"}}, Messages: []Message{
		showing("system", "Like this: ", "[s]", ""), showing("user", "", "[0]", ""),
		{Role: "assistant", Calls: []Call{{ID: "a", Name: "f"}, {ID: "b", Name: "f"}}}, second, first,
	}}
	spellings := []string{"[s]", "[0]", "[2]", "[1]"}
	eachTemplate(t, func(t *testing.T, source string) {
		p := promptOf(t, over(t, source, asControl), chat)
		rest := p.String()
		for _, i := range p.Images {
			var found bool
			if _, rest, found = strings.Cut(rest, spellings[i]); !found {
				t.Fatalf("%q does not have the images %v", p, p.Images)
			}
		}
		if len(p.Images) != len(spellings) || strings.Contains(p.String(), placeholderMark) {
			t.Errorf("%q has the images %v", p, p.Images)
		}
	})
}

func TestMisplacedImagesAreRefused(t *testing.T) {
	template := over(t, "chatml", asControl)
	for want, m := range map[string]Message{
		"a place in its content": {Role: "user", Images: []Image{{At: 1}}},
		"is the assistant's":     showing("assistant", "a", "[1]", ""),
	} {
		if _, err := template.Prompt(&Chat{Marks: testMarks, Messages: []Message{m}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
