package schedule

// fanOut is the shape of a tree: how many children each rank has, if there are
// ranks enough.
type fanOut int

const (
	binomial fanOut = iota // the ranks that are reached double in each round
	chain
	binary
	star fanOut = 32 // the most that one rank serves in turn
)

// tree is one rank's view of a tree.
type tree struct {
	parent   int   // or noParent
	children []int // those with the most below them first
}

const noParent = -1

func (p *Plan) newTree() tree { return tree{noParent, p.children[:0]} }

// graft gives t this rank's branches in a tree over a team, with the root at an
// index. A root that already has a parent keeps it.
func (p *Plan) graft(t *tree, over team, root int, shape fanOut) {
	place := over.around(-root) // its index, if the root's were 0
	if shape == binomial {
		reach := place & -place
		if place == 0 {
			reach = 1 << log2(over.size)
		} else {
			t.parent = over.next(-reach)
		}
		for distance := reach / 2; distance > 0; distance /= 2 {
			if place+distance < over.size {
				t.children = append(t.children, over.next(distance))
			}
		}
	} else {
		k := int(shape)
		if place > 0 {
			t.parent = over.next((place-1)/k - place)
		}
		for child := place*k + 1; child <= place*k+k && child < over.size; child++ {
			t.children = append(t.children, over.next(child-place))
		}
	}
	p.children = t.children
}

// treeOver returns a tree whose root is the first of a team.
func (p *Plan) treeOver(over team, shape fanOut) tree {
	t := p.newTree()
	p.graft(&t, over, 0, shape)
	return t
}

// quickestTree returns the shape that takes bytes to n ranks soonest. A binomial
// tree sends them whole, once for each level. The others send each segment only
// once or twice, but take time to fill.
func (p *Plan) quickestTree(n, bytes int) fanOut {
	segments := ceilDiv(bytes, segment)
	if p.crowded || segments < 2 {
		return binomial
	}
	whole := log2(n) * (latency + bytes)
	byBinary := (log2(n+1) - 2 + segments) * (latency + 2*segment)
	byChain := (n - 2 + segments) * (latency + segment)
	switch min(whole, byBinary, byChain) {
	case whole:
		return binomial
	case byChain:
		return chain
	default:
		return binary
	}
}

// treeFrom returns the tree for count elements that start or end at root, and
// how many of them to pass on at a time. It enters each host once, unless it is
// ordered and the hosts' ranks are not consecutive.
func (p *Plan) treeFrom(root, count, width int, ordered bool) (t tree, atOnce int) {
	t = p.newTree()
	if ordered && !p.consecutive {
		p.graftInOrder(&t, p.everyone(), root, p.quickestTree(p.size, count*width))
		return t, fitting(segment, width)
	}
	graft := func(over team, root int, shape fanOut) {
		if ordered {
			p.graftInOrder(&t, over, root, shape)
		} else {
			p.graft(&t, over, root, shape)
		}
	}
	local, home := p.neighbours(), p.positions[root]
	gate := 0 // the index of the rank by which the tree enters this host
	if p.positions[p.rank].host == home.host {
		gate = home.local
	}
	across := p.quickestTree(len(p.hosts), count*width)
	if local.own == gate {
		graft(p.leaders(), home.host, across)
		if t.parent == p.firsts[home.host] {
			t.parent = root
		}
	}
	within := p.quickestTree(p.size/len(p.hosts), count*width)
	graft(local, gate, within)
	if across == binomial && within == binomial && (p.size <= 2 || count*width <= wholeLimit) {
		return t, max(count, 1)
	}
	return t, fitting(segment, width)
}

// down copies the root's buf to every rank's. A rank passes one segment on
// while it receives the next.
func (p *Plan) down(t tree, buf Ref, count, atOnce int) {
	for at := 0; at == 0 || at < count; at += max(atOnce, 1) {
		n := min(atOnce, count-at)
		if t.parent != noParent {
			p.recv(t.parent, buf.plus(at), n)
		}
		p.wait()
		for _, child := range t.children {
			p.send(child, buf.plus(at), n)
		}
	}
	p.wait()
}

// up combines every rank's In on the way to the root. A rank with children
// leaves its sums in sums, which wraps around after room elements.
func (p *Plan) up(t tree, sums Ref, room, count, atOnce int) {
	for at := 0; at == 0 || at < count; at += max(atOnce, 1) {
		n, sum := min(atOnce, count-at), in.plus(at)
		for i := len(t.children) - 1; i >= 0; i-- { // the last is ready first
			dst := sums.plus(at % max(room, 1))
			p.fold(t.children[i], dst, sum, n)
			p.wait()
			sum = dst
		}
		p.wait()
		if t.parent != noParent {
			p.send(t.parent, sum, n)
		}
	}
	p.wait()
}
