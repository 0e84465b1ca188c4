package object

type site struct{ name string }

func (c *Call) site() *site { return &site{c.Name()} }

func (s *site) String() string { return s.name }
