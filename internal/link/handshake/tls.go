package handshake

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
)

// TLS returns a configuration for both ends of an encrypted connection. Every
// rank derives the same key pair from the secret, and trusts that key alone.
// The derivation must never change, or builds could not tell each other their versions.
func TLS(secret string) (*tls.Config, error) {
	seed, err := hkdf.Key(sha256.New, []byte(secret), nil, "goclust tls key", 32)
	if err != nil {
		return nil, err
	}
	// Not Ed25519, whose tables each process would take milliseconds to compute.
	seed[0] >>= 1 // keeps it below the curve's order
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed)
	if err != nil {
		return nil, err
	}
	public := &private.PublicKey
	template := &x509.Certificate{}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // names and dates mean nothing here: the key is checked below
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !public.Equal(s.PeerCertificates[0].PublicKey) {
				return errSecret
			}
			return nil
		},
	}, nil
}
