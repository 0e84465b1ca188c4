package tokenizer

import (
	"encoding/json"
	"strconv"
	"strings"
)

// rawJSON is a value that encoding/json has found valid. The vocabulary and the
// merges are read from it in place: maps and slices of their half a million
// strings would take several times the time and memory.
type rawJSON string

func (r *rawJSON) UnmarshalJSON(data []byte) error {
	*r = rawJSON(data)
	return nil
}

// take skips white space and separators, and then delimiter if that is next.
func (r *rawJSON) take(delimiter byte) bool {
	rest := *r
	for rest != "" && (rest[0] <= ' ' || rest[0] == ',' || rest[0] == ':') {
		rest = rest[1:]
	}
	if rest == "" || rest[0] != delimiter {
		*r = rest
		return false
	}
	*r = rest[1:]
	return true
}

func (r *rawJSON) takeString() (s string, ok bool) {
	if !r.take('"') {
		return "", false
	}
	rest, end, escaped := string(*r), 0, false
	for ; rest[end] != '"'; end++ {
		if rest[end] == '\\' {
			escaped = true
			end++
		}
	}
	*r = rawJSON(rest[end+1:])
	if !escaped {
		return rest[:end], true
	}
	var unescaped string
	err := json.Unmarshal([]byte(`"`+rest[:end+1]), &unescaped)
	return unescaped, err == nil
}

// takeID reads the value of an object's member.
func (r *rawJSON) takeID() (id int64, ok bool) {
	end := strings.IndexAny(string(*r), ",}")
	id, err := strconv.ParseInt(strings.Trim(string((*r)[:end]), ": \t\r\n"), 10, 64)
	*r = (*r)[end:]
	return id, err == nil
}

// put sets a token. The ids that it skips are unused until they are put.
func (l *tokenList) put(id int64, spelling string, k kind) error {
	if id < 0 || id >= maxTokens {
		return damaged("token %.40q has the id %d, not between 0 and %d", spelling, id, maxTokens-1)
	}
	for !l.has(id) {
		l.spellings, l.kinds = append(l.spellings, ""), append(l.kinds, unusedToken)
	}
	if l.kinds[id] == normalToken && l.spellings[id] != spelling {
		return damaged("tokens %.40q and %.40q share the id %d", l.spellings[id], spelling, id)
	}
	l.spellings[id], l.kinds[id] = spelling, k
	return nil
}

// readVocab reads {"spelling": id, ...}.
func readVocab(r rawJSON) (tokenList, error) {
	expected := min(strings.Count(string(r), ":"), maxTokens)
	list := tokenList{make([]string, 0, expected), make([]kind, 0, expected)}
	if !r.take('{') {
		return list, damaged("model.vocab in tokenizer.json is not an object")
	}
	for !r.take('}') {
		spelling, _ := r.takeString() // valid JSON has a string here
		id, ok := r.takeID()
		if !ok {
			return list, damaged("the id of token %.40q in tokenizer.json is not an integer", spelling)
		}
		if err := list.put(id, spelling, normalToken); err != nil {
			return list, err
		}
	}
	return list, nil
}

// readScoredVocab reads [["spelling", score], ...].
func readScoredVocab(r rawJSON) (list tokenList, scores []float32, err error) {
	r.take('[')
	for !r.take(']') {
		opened := r.take('[')
		spelling, ok := r.takeString()
		number, rest, _ := strings.Cut(string(r), "]")
		score, err := strconv.ParseFloat(strings.Trim(number, ", \t\r\n"), 32)
		if !opened || !ok || err != nil {
			return list, nil, damaged("entry %d of model.vocab in tokenizer.json is not a token and its score", len(scores)+1)
		}
		if err := list.put(int64(len(scores)), spelling, normalToken); err != nil {
			return list, nil, err
		}
		scores, r = append(scores, float32(score)), rawJSON(rest)
	}
	return list, scores, nil
}

// readMerges reads [["left", "right"], ...] or the older ["left right", ...].
func readMerges(r rawJSON, v *vocab, list tokenList) (*mergeTable, error) {
	if !r.take('[') {
		return nil, damaged("model.merges in tokenizer.json is not a list")
	}
	merges := newMergeReader(v, list, len(list.spellings))
	for !r.take(']') {
		left, right, ok := r.takePair()
		if !ok {
			return nil, damaged("merge %d in tokenizer.json is not a pair of tokens", merges.count+1)
		}
		if err := merges.add(left, right); err != nil {
			return nil, err
		}
	}
	return merges.table, nil
}

func (r *rawJSON) takePair() (left, right string, ok bool) {
	if !r.take('[') {
		both, _ := r.takeString()
		return strings.Cut(both, " ")
	}
	left, leftOK := r.takeString()
	right, rightOK := r.takeString()
	return left, right, leftOK && rightOK && r.take(']')
}
