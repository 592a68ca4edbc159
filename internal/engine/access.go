package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	// Database is the database that the engine's DSNs name. Migrations create it. The reader may
	// select from every database whose name starts with it.
	Database = "spanledger"

	ownerUser  = "spanledger"
	readerUser = "reader"
	accessFile = "access.json"
)

// access is how to reach a data directory's engine. It is kept across restarts so that a client
// configured once, such as Grafana, keeps working.
type access struct {
	Port           int    `json:"port"`
	Password       string `json:"password"`
	ReaderPassword string `json:"reader_password"`
}

// loadAccess reads the directory's access file, or makes up passwords if there is none.
func loadAccess(dir string) (access, error) {
	path := filepath.Join(dir, accessFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return access{Password: rand.Text(), ReaderPassword: rand.Text()}, nil
	}
	if err != nil {
		return access{}, err
	}
	var a access
	if json.Unmarshal(data, &a) != nil || a.Password == "" || a.ReaderPassword == "" {
		return access{}, fmt.Errorf("%s is damaged: delete it to get new passwords; the data stays", path)
	}
	return a, nil
}

func (a access) save(dir string) error {
	data, err := json.MarshalIndent(a, "", "  ")
	if err != nil {
		return err
	}
	return writeSynced(filepath.Join(dir, accessFile), bytes.NewReader(data), 0o600)
}

func (a access) ownerDSN() string  { return a.dsn(ownerUser, a.Password) }
func (a access) readerDSN() string { return a.dsn(readerUser, a.ReaderPassword) }

func (a access) dsn(user, password string) string {
	u := url.URL{Scheme: "clickhouse", User: url.UserPassword(user, password), Host: loopback(a.Port), Path: Database}
	return u.String()
}

// ping logs in, which tells this directory's engine from anything else on the port.
func (a access) ping(ctx context.Context) error {
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr:        []string{loopback(a.Port)},
		Auth:        clickhouse.Auth{Database: "system", Username: ownerUser, Password: a.Password},
		DialTimeout: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Ping(ctx)
}

// Running returns the DSN of the engine that serves the data directory now, if one does.
func Running(dir string) (dsn string, ok bool) {
	lock, err := tryLock(filepath.Join(dir, engineLockFile))
	if err == nil {
		unlock(lock)
	}
	if !errors.Is(err, errLocked) {
		return "", false
	}
	a, err := loadAccess(dir)
	if err != nil || a.ping(context.Background()) != nil {
		return "", false
	}
	return a.ownerDSN(), true
}

// choosePort returns the requested port; without one the remembered port if it is free, else any.
func choosePort(requested, remembered int) (int, error) {
	if requested != 0 {
		port, err := probePort(requested)
		if err != nil {
			return 0, fmt.Errorf("the embedded ClickHouse cannot use port %d: %w", requested, err)
		}
		return port, nil
	}
	if port, err := probePort(remembered); err == nil {
		return port, nil
	}
	return probePort(0)
}

func probePort(port int) (int, error) {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
