package hub

import (
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
)

// settingsOf reads variables written as KEY=VALUE.
func settingsOf(home string, variables ...string) (settings, error) {
	env := map[string]string{"HOME": home}
	for _, variable := range variables {
		key, value, _ := strings.Cut(variable, "=")
		env[key] = value
	}
	return readSettings(func(key string) string { return env[key] })
}

func TestEachCacheVariableOverridesThoseBefore(t *testing.T) {
	home := t.TempDir()
	var variables []string
	for _, c := range []struct{ variable, want string }{
		{"HF_HOME=", "/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME=" + home + "/xdg", "/xdg/huggingface/hub"},
		{"HF_HOME=~/hf", "/hf/hub"},
		{"HUGGINGFACE_HUB_CACHE=$HOME/old", "/old"},
		{"HF_HUB_CACHE=${HOME}/new", "/new"},
	} {
		variables = append(variables, c.variable)
		if s, err := settingsOf(home, variables...); s.cacheDir != home+c.want {
			t.Errorf("with %s, the cache is %s, %v", c.variable, s.cacheDir, err)
		}
	}
}

func TestEachSourceOfTheTokenOverridesThoseBefore(t *testing.T) {
	home := t.TempDir()
	modelfiletest.Write(t, home, "hf/token", []byte("\ufeffsaved\r\n"))
	modelfiletest.Write(t, home, "other", []byte("elsewhere"))
	var variables []string
	for _, c := range []struct{ variable, want string }{
		{"HF_TOKEN=", ""},
		{"HF_HOME=~/hf", "saved"},
		{"HF_TOKEN_PATH=~/other", "elsewhere"},
		{"HUGGING_FACE_HUB_TOKEN=old", "old"},
		{"HF_TOKEN=new\r", "new"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN=yes", ""},
	} {
		variables = append(variables, c.variable)
		if s, err := settingsOf(home, variables...); s.token != c.want || err != nil {
			t.Errorf("with %s, the token is %q, %v", c.variable, s.token, err)
		}
	}
}

func TestOtherVariables(t *testing.T) {
	s, err := settingsOf(t.TempDir(), "HF_HUB_OFFLINE=0", "TRANSFORMERS_OFFLINE=1")
	if err != nil || s.offline || s.endpoint.String() != "https://huggingface.co" || s.stallTimeout != 10*time.Second {
		t.Errorf("got %+v, %v", s, err)
	}
	s, err = settingsOf(t.TempDir(), "HF_HUB_OFFLINE=True", "HF_ENDPOINT=http://localhost:81/hf/", "HF_HUB_DOWNLOAD_TIMEOUT=2.5", "HF_HUB_ETAG_TIMEOUT=99999999999999")
	if err != nil || !s.offline || s.stallTimeout != 2500*time.Millisecond || s.listTimeout < 24*time.Hour {
		t.Fatalf("got %+v, %v", s, err)
	}
	if got := newClient(s).url("a/b", "c d").String(); got != "http://localhost:81/hf/a/b/c%20d" {
		t.Errorf("the address is %s", got)
	}
	for _, variable := range []string{"HF_ENDPOINT=localhost:81", "HF_HUB_ETAG_TIMEOUT=10s", "HF_HUB_DOWNLOAD_TIMEOUT=-1", "HF_TOKEN=two words"} {
		_, err := settingsOf(t.TempDir(), variable)
		key, _, _ := strings.Cut(variable, "=")
		modelfiletest.WantError(t, err, key)
	}
}
