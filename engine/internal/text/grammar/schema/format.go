package schema

import (
	"strings"
	"sync"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/regular"
)

// A format lies between two patterns.
type format struct {
	usual     *regular.Pattern // all that this matches has the format, up to maxLength
	shape     *regular.Pattern // and all that has the format matches this
	maxLength int
}

const (
	leapYear      = `(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)`
	datePattern   = `(?!0000)(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|` + leapYear + `-02-29)`
	timePattern   = hourAndMinute + seconds + `(Z|[+-]([01]\d|2[0-3]):[0-5]\d)`
	hourAndMinute = `([01]\d|2[0-3]):[0-5]\d`
	seconds       = `:[0-5]\d(\.\d{1,9})?`
	clockSpan     = `T(\d{1,9}H(\d{1,9}M(\d{1,9}S)?)?|\d{1,9}M(\d{1,9}S)?|\d{1,9}S)`
	duration      = `P((\d{1,9}Y(\d{1,9}M(\d{1,9}D)?)?|\d{1,9}M(\d{1,9}D)?|\d{1,9}D)(` + clockSpan + `)?|` + clockSpan + `|\d{1,9}W)`

	label    = `[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*`
	host     = `(` + label + `\.)*[a-zA-Z][a-zA-Z0-9]*(-[a-zA-Z0-9]+)*`
	maxLabel = 63 // a bound on the whole name keeps its labels within this at no cost
	email    = `[\w+'-]+(\.[\w+'-]+)*@(` + label + `\.)+[a-zA-Z]{2,}`

	octet   = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4    = octet + `(\.` + octet + `){3}`
	hextet  = `[0-9a-fA-F]{1,4}`
	hextets = `(` + hextet + `(:` + hextet + `){0,2})?`
	ipv6    = hextet + `(:` + hextet + `){7}|` + hextets + `::` + hextets + `|` + hextet + `(:` + hextet + `){3,5}::(` + hextet + `)?`

	percent   = `%[0-9a-fA-F]{2}`
	segment   = `([\w.~!$&'()*+,;=:@-]|` + percent + `)`
	uriPath   = `(/` + segment + `*)*`
	uriTail   = `(\?(` + segment + `|[/?])*)?(#(` + segment + `|[/?])*)?`
	authority = `([\w.~-]+(:[\w.~-]*)?@)?(` + host + `|` + ipv4 + `)(:([1-9]\d{0,3}|[1-5]\d{4}))?`
	uri       = `([a-z][a-z0-9+.-]*://` + authority + uriPath + `|file://(/` + segment + `*)+|(?!https?:|ftp:|wss?:)[a-z][a-z0-9+.-]*:` + segment + `+` + uriPath + `)` + uriTail
	reference = uri + `|(?!//)([\w.~!$&()*+,;=@-]|` + percent + `)*` + uriPath + uriTail
	ordinal   = `(0|[1-9]\d{0,8})`
	pointer   = `(/([^~/]|~[01])*)*`

	regexAtom = `([^\\^$.*+?()[\]{}|]|\.|\\[dwsDWS^$.*+?()[\]{}|/\\]|\[\^?(\w|a-z|A-Z|0-9|[.+@ ]|\\[dws.])+-?\])`
	regexRuns = `(` + regexAtom + `([*+?]|\{[1-9]\d?,?\})?)*`
	regex     = `\^?(` + regexRuns + `|\(` + regexRuns + `(\|` + regexRuns + `)*\)[*+?]?|\|)*\$?`
)

func uuid(version, variant string) string {
	const digit = `[0-9a-fA-F]`
	return digit + `{8}-` + digit + `{4}-` + version + digit + `{3}-` + variant + digit + `{3}-` + digit + `{12}`
}

// formats has those of the standard, and some of pydantic's and zod's.
var formats = func() map[string]func() *format {
	all := map[string]func() *format{}
	add := func(names, usual, shape string, maxLength int) {
		made := sync.OnceValue(func() *format { return &format{mustParse("^(" + usual + ")$"), mustParse(shape), maxLength} })
		for name := range strings.FieldsSeq(names) {
			all[name] = made
		}
	}
	add("date", datePattern, `^\d{4}-\d\d-\d\d$`, g.Unbounded)
	add("time", timePattern, `^\d\d:\d\d`, 40)
	add("date-time", datePattern+"T"+timePattern, `^\d{4}-\d\d-\d\d.\d\d:`, g.Unbounded)
	add("duration", duration, `^P`, g.Unbounded)
	add("email idn-email name-email", email, `@`, maxLabel+3)
	add("hostname idn-hostname", host, `^[^\s/:@]*$`, maxLabel)
	add("ipv4", ipv4, `^\d+\.\d+\.\d+\.\d+$`, g.Unbounded)
	add("ipv6", ipv6, `^[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*$`, g.Unbounded)
	add("ipvanyaddress", ipv4+"|"+ipv6, `^[\da-fA-F:.]+$`, g.Unbounded)
	add("uri iri multi-host-uri", uri, `^[a-zA-Z][a-zA-Z0-9+.-]*:`, g.Unbounded)
	add("uri-reference iri-reference", reference, ``, g.Unbounded)
	add("uri-template", `([a-z]+://[a-z]+(\.[a-z]+)*/)?([\w.~!$&()*+,;=/?-]|\{\w+(,\w+)*\})*`, ``, g.Unbounded)
	add("json-pointer", pointer, `^(/|$)`, g.Unbounded)
	add("relative-json-pointer", ordinal+`(#|`+pointer+`)`, `^\d`, g.Unbounded)
	add("semver", ordinal+`\.`+ordinal+`\.`+ordinal+`(-[a-zA-Z][a-zA-Z0-9-]*(\.`+ordinal+`)?)?`, `^\d+\.\d+\.\d`, g.Unbounded)
	add("regex", regex, ``, g.Unbounded)
	add("uuid", uuid(`[0-9a-fA-F]`, `[0-9a-fA-F]`), `^[\da-fA-F-]{36}$`, g.Unbounded)
	for _, version := range strings.Split("1345678", "") {
		add("uuid"+version, uuid(version, `[89abAB]`), ``, g.Unbounded)
	}
	return all
}()

var localTime = sync.OnceValue(func() *format {
	return &format{mustParse("^" + hourAndMinute + "(" + seconds + ")?$"), formats["time"]().shape, g.Unbounded}
})

func mustParse(source string) *regular.Pattern {
	p, err := regular.Parse(source, unmetered)
	if err != nil {
		panic(err)
	}
	return p
}
