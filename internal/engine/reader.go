package engine

import "fmt"

// ReaderDSN is how the read-only user reaches the data directory's engine, whenever that runs.
func ReaderDSN(dir string) (string, error) {
	a, err := loadAccess(dir)
	if err != nil {
		return "", err
	}
	if a.Port == 0 {
		return "", fmt.Errorf("%s holds no data yet: run `spanledger up` first", dir)
	}
	return a.readerDSN(), nil
}
