package rendezvous

import (
	"cmp"
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/hex"
	"fmt"
)

// A launcher's PMI crosses the network in the clear. So each rank publishes a key
// of its own there, and rank 0 seals the job's secret to each.

var pmiKEM = hpke.DHKEM(ecdh.X25519())

func publicKeyName(rank int) string { return fmt.Sprint(pmiKey, "-key-", rank) }
func secretName(rank int) string    { return fmt.Sprint(pmiKey, "-secret-", rank) }

// publishKey returns the key that opens what rank 0 will seal for this rank.
func (p *pmi) publishKey(rank int) hpke.PrivateKey {
	key, err := pmiKEM.GenerateKey()
	if err != nil {
		p.err = cmp.Or(p.err, err)
		return nil
	}
	p.put(publicKeyName(rank), hex.EncodeToString(key.PublicKey().Bytes()))
	return key
}

func (p *pmi) sealSecret(rank int, secret string) {
	public, err := pmiKEM.NewPublicKey(p.getBytes(publicKeyName(rank)))
	var sealed []byte
	if err == nil {
		sealed, err = hpke.Seal(public, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(pmiKey), []byte(secret))
	}
	p.err = cmp.Or(p.err, err)
	p.put(secretName(rank), hex.EncodeToString(sealed))
}

func (p *pmi) openSecret(rank int, key hpke.PrivateKey) string {
	sealed := p.getBytes(secretName(rank))
	if p.err != nil {
		return ""
	}
	var secret []byte
	secret, p.err = hpke.Open(key, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(pmiKey), sealed)
	return string(secret)
}

func (p *pmi) getBytes(key string) []byte {
	value, err := hex.DecodeString(p.get(key))
	p.err = cmp.Or(p.err, err)
	return value
}
