package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// Op says how a reduction combines two elements.
type Op uint8

// The operations. Integers wrap around. Min and Max treat NaN and signed zeros
// as Go's min and max do. And, Or and Xor are bitwise, and for integers only.
const (
	Sum Op = iota + 1
	Product
	Min
	Max
	And
	Or
	Xor
)

// String returns the name of the constant.
func (o Op) String() string { return elem.Op(o).String() }
