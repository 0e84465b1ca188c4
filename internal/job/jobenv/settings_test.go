package jobenv

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSettingsSurviveTheEnvironment(t *testing.T) {
	want := Settings{[]string{"tcp", "mux"}, "eth0", "7000-7009", "off", true, true, -time.Second, time.Hour, 1500 * time.Millisecond, "mlx5_0,gid=3", "trace.json"}
	values := make(map[string]string)
	for _, variable := range want.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	getenv := func(name string) string { return values[name] }
	if got, err := (Settings{}).Filled(getenv); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v from %q", got, err, values)
	}
	want.Ports, want.LostAfter = "80", time.Minute
	if got, err := (Settings{Ports: "80", LostAfter: time.Minute}).Filled(getenv); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("fields that were set became %+v, %v", got, err)
	}
}
