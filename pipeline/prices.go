package pipeline

import (
	"context"
	"errors"
	"fmt"

	"spanledger/pipeline/price"
	"spanledger/store"
)

// priceBook is a published revision of the prices. Ingesters take theirs from ClickHouse, never from their own
// files, so that all of them price a call alike.
type priceBook struct {
	revision uint32
	book     *price.Book
}

// refresh loads the current revision, if that is a new one.
func (p *priceBook) refresh(ctx context.Context, db *store.Store) error {
	revision, err := db.PriceRevision(ctx)
	switch {
	case err != nil:
		return err
	case revision == 0:
		return errors.New("no prices have been published")
	case revision == p.revision:
		return nil
	}
	return p.load(ctx, db, revision)
}

func (p *priceBook) load(ctx context.Context, db *store.Store, revision uint32) error {
	published, err := db.Prices(ctx, revision)
	if err != nil {
		return err
	}
	book, err := price.Compile(price.Sources{List: published.List, Own: published.Own})
	if err != nil {
		return fmt.Errorf("price revision %d: %w", revision, err)
	}
	*p = priceBook{revision, book}
	return nil
}

// PublishPrices checks the prices, and makes them current for every ingester.
func PublishPrices(ctx context.Context, db *store.Store, sources price.Sources) error {
	if _, err := price.Compile(sources); err != nil {
		return err
	}
	return db.PublishPrices(ctx, store.Prices{Digest: sources.Digest(), List: sources.List, Own: sources.Own})
}

// EnsurePrices publishes the configured prices only if there are none yet. It is for commands that run beside the
// ingesters, and may have been started without their settings.
func EnsurePrices(ctx context.Context, db *store.Store, config price.Config) error {
	if revision, err := db.PriceRevision(ctx); err != nil || revision != 0 {
		return err
	}
	sources, err := price.ReadSources(config)
	if err != nil {
		return err
	}
	return PublishPrices(ctx, db, sources)
}
