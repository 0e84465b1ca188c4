package control

// factLog is the facts that a rank or a hub knows, in the order it learnt them.
type factLog struct {
	facts   []Notice
	gone    map[int]Notice // by rank, why it is no longer in the job
	revoked map[uint64]bool
	aborted bool
}

func newFactLog() factLog { return factLog{gone: make(map[int]Notice), revoked: make(map[uint64]bool)} }

func (l *factLog) isGone(rank int) bool {
	_, gone := l.gone[rank]
	return gone
}

// record keeps n and reports true, if it is a fact and is news.
func (l *factLog) record(n Notice) bool {
	switch {
	case (n.Kind == Lost || n.Kind == Left) && !l.isGone(n.Ranks[0]):
		l.gone[n.Ranks[0]] = n
	case n.Kind == Revoked && !l.revoked[n.Group]:
		l.revoked[n.Group] = true
	case n.Kind == Aborted && !l.aborted:
		l.aborted = true
	default:
		return false
	}
	l.facts = append(l.facts, n)
	return true
}

func lost(rank int, text string) Notice { return Notice{Kind: Lost, Ranks: []int{rank}, Text: text} }
