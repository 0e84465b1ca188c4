//go:build !amd64 && !arm64

package fold

import "github.com/goclust/goclust/internal/messaging/elem"

func accelerate(t table) table { return t }

func divideLines(_ elem.Type, buf, _ []byte) []byte { return buf }
