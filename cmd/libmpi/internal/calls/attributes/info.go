package attributes

import (
	"os"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	environment := describeCommand(os.Args)
	environment.Handle = abi.InfoEnv
	object.Infos.Predefine(abi.InfoEnv, environment)
}

// describeCommand returns the keys of MPI_INFO_ENV that are known before MPI_Init.
func describeCommand(args []string) *object.Info {
	info := new(object.Info)
	set := func(key, value string) {
		if value != "" && len(value) <= abi.MaxInfoVal {
			info.Set(key, value)
		}
	}
	if len(args) > 0 {
		set("command", args[0])
		set("argv", strings.Join(args[1:], " "))
	}
	host, _ := os.Hostname() // the keys are optional
	set("host", host)
	folder, _ := os.Getwd()
	set("wdir", folder)
	return info
}

func mpiInfoCreate(*object.Call) *object.Info { return new(object.Info).Publish() }

func mpiInfoCreateEnv(_ *object.Call, argc int, argv abi.Address) *object.Info {
	args := os.Args
	if argc > 0 && argv != 0 {
		args = nil
		for _, arg := range abi.Slice[abi.Address](argv, argc) {
			args = append(args, arg.Text())
		}
	}
	return describeCommand(args).Publish()
}

func mpiInfoDup(_ *object.Call, info *object.Info) *object.Info {
	return info.Clone().Publish()
}

func mpiInfoFree(_ *object.Call, info *object.Info) error {
	if object.Predefined(info.Handle) {
		return object.Errorf(abi.ErrInfo, "MPI_INFO_ENV cannot be freed")
	}
	object.Infos.Remove(info.Handle)
	return nil
}

func checkKey(key string) error {
	if key == "" || len(key) > abi.MaxInfoKey {
		return object.Errorf(abi.ErrInfoKey, "the key has %d characters; give it 1 to %d", len(key), abi.MaxInfoKey)
	}
	return nil
}

func mpiInfoSet(_ *object.Call, info *object.Info, key, value string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if len(value) > abi.MaxInfoVal {
		return object.Errorf(abi.ErrInfoValue, "the value of %q has %d characters; give it at most %d", key, len(value), abi.MaxInfoVal)
	}
	info.Set(key, value)
	return nil
}

func mpiInfoDelete(_ *object.Call, info *object.Info, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if !info.Delete(key) {
		return object.Errorf(abi.ErrInfoNokey, "the info object has no key %q", key)
	}
	return nil
}

func mpiInfoGet(_ *object.Call, info *object.Info, key string, valuelen int, value abi.Address) (found bool, err error) {
	if valuelen < 0 {
		return false, object.Errorf(abi.ErrArg, "valuelen is %d; give the room for the value, less its final zero", valuelen)
	}
	text, found := info.Get(key)
	if found {
		value.SetText(text, valuelen+1)
	}
	return found, checkKey(key)
}

func mpiInfoGetString(_ *object.Call, info *object.Info, key string, buflen int, value abi.Address) (needed int, found bool, err error) {
	if buflen < 0 || buflen > 0 && value == 0 {
		return 0, false, object.Errorf(abi.ErrArg, "buflen is %d and value is %#x; give the room that value has", buflen, value)
	}
	text, found := info.Get(key)
	if !found {
		return buflen, false, checkKey(key)
	}
	if buflen > 0 {
		value.SetText(text, buflen)
	}
	return len(text) + 1, true, nil
}

func mpiInfoGetValuelen(_ *object.Call, info *object.Info, key string, valuelen abi.Ints) (found bool, err error) {
	if valuelen.Address == 0 {
		return false, object.Null("valuelen")
	}
	text, found := info.Get(key)
	if found {
		valuelen.Set(0, len(text))
	}
	return found, checkKey(key)
}

func mpiInfoGetNkeys(_ *object.Call, info *object.Info) int { return len(info.Keys()) }

func mpiInfoGetNthkey(_ *object.Call, info *object.Info, n int, key abi.Address) error {
	keys := info.Keys()
	if n < 0 || n >= len(keys) {
		return object.Errorf(abi.ErrArg, "n is %d, but the info object has %d keys, which count from 0", n, len(keys))
	}
	key.SetText(keys[n], abi.MaxInfoKey+1)
	return nil
}
