package rdmalink

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
)

func TestChoicesAreRead(t *testing.T) {
	untidy := " a:2, b\tGID=3,,mtu=1024\r\n"
	for text, want := range map[string]Choice{
		"":       {},
		"mlx5_0": {Ports: []PortName{{"mlx5_0", 0}}},
		"gid=0":  {GIDIndex: new(0)},
		untidy:   {Ports: []PortName{{"a", 2}, {"b", 0}}, GIDIndex: new(3), MTU: 1024},
	} {
		if got, err := ParseChoice(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for _, item := range []string{":1", "a:", "a:0", "a:256", "a:b", "gid=", "gid=-1", "gid=256", "mtu=1500", "speed=1"} {
		if _, err := ParseChoice("ok," + item); err == nil || !strings.Contains(err.Error(), strconv.Quote(item)+" in --rdma (GOCLUST_RDMA); give") {
			t.Errorf("%q gives %v", item, err)
		}
	}
}

func FuzzAChoiceAllowsWhatItNames(f *testing.F) {
	f.Add("mlx5_0:1,mlx5_1,gid=3,mtu=1024")
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := ParseChoice(text)
		for _, name := range c.Ports {
			again, err := ParseChoice(name.String())
			if err != nil || !again.Allows(name) || again.Allows(PortName{name.Device + "x", name.Number}) {
				t.Errorf("%v reads back as %+v, %v", name, again, err)
			}
		}
	})
}
