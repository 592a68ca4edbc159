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

// priceBooks keeps the revisions that have been asked for.
type priceBooks map[uint32]priceBook

// get gives the prices that a summary was made with, so that its cost stays as it is. Zero asks for the current ones.
func (b priceBooks) get(ctx context.Context, db *store.Store, revision uint32) (prices priceBook, err error) {
	if known, found := b[revision]; found {
		return known, nil
	}
	if revision == 0 {
		err = prices.refresh(ctx, db)
	} else {
		err = prices.load(ctx, db, revision)
	}
	if err == nil {
		b[revision] = prices
	}
	return prices, err
}

// CurrentPrices follows the published prices, for calls that are priced outside the pipeline. The zero value is ready.
// It is not safe for concurrent use.
type CurrentPrices struct{ prices priceBook }

// Book returns the current revision.
func (c *CurrentPrices) Book(ctx context.Context, db *store.Store) (*price.Book, error) {
	err := c.prices.refresh(ctx, db)
	return c.prices.book, err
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
