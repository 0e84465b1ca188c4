package p2p

// A fork has the members and the fate of its root, but its own messages. Its ID is the
// root's plus its number, so a rank can make it when it first hears from it, and no member
// need wait for another.

// mostForksAhead is how many more forks one member may have made than another.
const mostForksAhead = 1 << 28

// family is a root and its forks.
type family struct {
	root   *Group
	forks  map[uint64]*Group // only the root has these two
	forked uint64            // how many this rank has asked for
}

// Fork returns the next fork of g's root.
func (g *Group) Fork() *Group {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	root := g.root
	root.forked++
	if early := root.forks[root.id+root.forked]; early != nil {
		return early
	}
	return root.newFork(root.id + root.forked)
}

func (g *Group) newFork(id uint64) *Group {
	fork := g.engine.blankGroup(id, g.rank, g.members, g.shape)
	fork.root = g
	if g.err != nil {
		fork.failAlone(g.err)
		return fork
	}
	if g.forks == nil {
		g.forks = make(map[uint64]*Group)
	}
	g.forks[id], g.engine.groups[id] = fork, fork
	return fork
}

// group returns the one that has an ID, or nil.
func (e *Engine) group(id uint64) *Group {
	if g := e.groups[id]; g != nil {
		return g
	}
	return e.forkAhead(id)
}

// forkAhead makes a fork that this rank has yet to ask for, if id is that of one.
func (e *Engine) forkAhead(id uint64) *Group {
	for _, g := range e.groups {
		if g.root == g && id-(g.id+g.forked+1) < mostForksAhead {
			return g.newFork(id)
		}
	}
	return nil
}
