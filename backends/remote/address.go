package remote

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Address says which model to call, and how.
type Address struct {
	URL, Name string
	// Config is a JSON object that goes with each request.
	Config string
	// Timeout bounds each request.
	Timeout time.Duration
}

// Check reports what is wrong with the address, without contacting anything.
func (a Address) Check() error {
	_, err := a.host()
	var object map[string]json.RawMessage
	if err == nil && (json.Unmarshal([]byte(a.Config), &object) != nil || object == nil) {
		return fmt.Errorf("config must be a JSON object, not %.200q", a.Config)
	}
	return err
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func (a Address) host() (host, error) {
	u, err := url.Parse(a.URL)
	if err != nil || defaultPorts[u.Scheme] == "" || !isHostName(u.Hostname()) || u.User != nil || strings.ContainsAny(a.URL, "?#") {
		return host{}, fmt.Errorf("the url must be like \"http://localhost:4242\", with no user, query or fragment, not %.200q", a.URL)
	}
	return host{strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme])}, nil
}

// isHostName refuses what is not ASCII, which could look like one host and be another.
func isHostName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._:", r)
	})
}

// host is a name in lower case, and a port; an empty port stands for all.
type host struct{ name, port string }

func parseHost(text string) (host, error) {
	text = strings.ToLower(text)
	if _, err := netip.ParseAddr(text); err == nil {
		return host{name: text}, nil
	}
	u, err := url.Parse("http://" + text)
	if err != nil || u.Host != text || !isHostName(u.Hostname()) {
		return host{}, fmt.Errorf("%q is not a host; write it as localhost or localhost:4242", text)
	}
	return host{u.Hostname(), u.Port()}, nil
}

// permit refuses an address whose host the client was not given.
func (c *Client) permit(a Address) error {
	h, err := a.host()
	if err == nil && !slices.Contains(c.allowed, h) && !slices.Contains(c.allowed, host{name: h.name}) {
		return fmt.Errorf("the model would send its values to %s; if you trust that host, add --allow-remote %[1]s", h.name)
	}
	return err
}
