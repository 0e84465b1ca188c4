package schedule

// Broadcast copies count elements of width bytes from root's Out to every rank's.
func (p *Plan) Broadcast(root, count, width int) {
	p.reset()
	t, atOnce := p.treeFrom(root, count, width, false)
	p.down(t, out, count, atOnce)
}
