// Package remote calls models in other programs over UM-Bridge 1.0, a protocol of JSON over HTTP.
//
// A [Client] contacts only the hosts that it was given. It uses no proxy and follows no redirect.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// MaxCalls is the most requests that a client has under way.
const MaxCalls = 16

const (
	attempts    = 3
	firstPause  = 100 * time.Millisecond // before the second attempt; it then grows fourfold
	dialTimeout = 10 * time.Second
)

// Client makes the requests of one model. It is safe for concurrent use.
type Client struct {
	allowed []host
	http    *http.Client
	slots   chan struct{}

	mu     sync.Mutex
	ctx    context.Context
	models map[Address]*Model
}

// NewClient returns a client that may contact the hosts. Each is a name or an IP address, with a port or
// for all ports.
func NewClient(hosts []string) (*Client, error) {
	c := &Client{
		slots: make(chan struct{}, MaxCalls), ctx: context.Background(), models: map[Address]*Model{},
		http: &http.Client{
			Transport: &http.Transport{
				DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
				MaxIdleConnsPerHost: MaxCalls, IdleConnTimeout: time.Minute,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	for _, text := range hosts {
		h, err := parseHost(text)
		if err != nil {
			return nil, err
		}
		c.allowed = append(c.allowed, h)
	}
	return c, nil
}

// Follow makes requests end when ctx does, until the function that it returns is called.
func (c *Client) Follow(ctx context.Context) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.ctx
	c.ctx = ctx
	return func() { c.Follow(earlier) }
}

// exchange is one request, with the limits on its answer.
type exchange struct {
	url      string
	body     []byte // nil for a GET
	timeout  time.Duration
	maxBytes int64
}

// transientError is a failure that another attempt may not meet.
type transientError struct{ error }

// do returns the body of a successful answer. It tries again after a broken connection or a busy server,
// which is safe because no request of the protocol changes anything.
func (c *Client) do(e exchange) ([]byte, error) {
	c.mu.Lock()
	ctx := c.ctx
	c.mu.Unlock()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 4*pause {
		answer, err := c.attempt(ctx, e)
		if _, transient := errors.AsType[transientError](err); !transient {
			return answer, err
		} else if attempt == attempts {
			return nil, fmt.Errorf("%w (%d attempts)", err, attempts)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) attempt(ctx context.Context, e exchange) ([]byte, error) {
	timed, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	response, answer, err := c.send(timed, e)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && timed.Err() != nil:
		return nil, fmt.Errorf("no answer within %v", e.timeout)
	case err != nil:
		return nil, transientError{err}
	case int64(len(answer)) > e.maxBytes:
		return nil, fmt.Errorf("the answer is longer than the limit of %d bytes", e.maxBytes)
	}
	return answer, refusal(response, answer)
}

func (c *Client) send(ctx context.Context, e exchange) (*http.Response, []byte, error) {
	method := http.MethodPost
	if e.body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, e.url, bytes.NewReader(e.body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, wrapped.Err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, e.maxBytes+1))
	return response, answer, err
}

// refusal returns the error that an answer stands for, if any.
func refusal(response *http.Response, answer []byte) error {
	if err := reportedError(answer); err != nil {
		return err
	}
	status := response.StatusCode
	switch {
	case status == http.StatusOK:
		return nil
	case status/100 == 3:
		return fmt.Errorf("the server redirects to %.200q, and redirects are not followed", response.Header.Get("Location"))
	}
	err := fmt.Errorf("the server answers with status %d: %.200q", status, answer)
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return transientError{err}
	}
	return err
}
