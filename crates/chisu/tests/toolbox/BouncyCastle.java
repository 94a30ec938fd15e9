import java.nio.file.*;
import java.security.*;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.*;
import java.util.Arrays;
import javax.crypto.*;
import javax.crypto.spec.*;
import org.bouncycastle.asn1.*;
import org.bouncycastle.asn1.pkcs.ContentInfo;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.crypto.engines.SM2Engine;
import org.bouncycastle.jcajce.provider.asymmetric.util.ECUtil;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.util.BigIntegers;

/** Reads the files that peers.rs puts in the working folder, and writes a key store. */
class BouncyCastle {
    static PrivateKey key;

    public static void main(String[] arguments) throws Exception {
        Security.addProvider(new BouncyCastleProvider());
        var keys = KeyFactory.getInstance("EC", "BC");
        key = keys.generatePrivate(new PKCS8EncodedKeySpec(read("private")));
        for (var order : SM2Engine.Mode.values()) expect(decrypt(order, read(order.name())));
        expect(decryptDer(read("der")));
        expect(openEnvelope(read("by-key")));
        expect(openEnvelope(read("by-certificate")));

        var verifier = Signature.getInstance("SM3withSM2", "BC");
        verifier.initVerify(keys.generatePublic(new X509EncodedKeySpec(read("public"))));
        verifier.update(read("long.txt"));
        if (!verifier.verify(read("signature"))) throw new AssertionError("the signature fails");

        var passphrase = System.getenv("CHISU_PASSPHRASE").toCharArray();
        var salted = read("salted");
        var stretch = new PBEKeySpec(passphrase, Arrays.copyOfRange(salted, 8, 16), 10000, 256);
        var both = SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256", "BC").generateSecret(stretch).getEncoded();
        var ciphertext = Arrays.copyOfRange(salted, 16, salted.length);
        expect(cbc(Arrays.copyOf(both, 16), Arrays.copyOfRange(both, 16, 32), ciphertext));

        var certificate = CertificateFactory.getInstance("X.509", "BC")
            .generateCertificate(Files.newInputStream(Path.of("a-cert.pem")));
        var store = KeyStore.getInstance("PKCS12", "BC");
        store.load(null, null);
        store.setKeyEntry("a", key, passphrase, new Certificate[] {certificate});
        save(store, "store.pfx", passphrase);
        store = KeyStore.getInstance("PKCS12", "BC");
        store.load(null, null);
        store.setCertificateEntry("a", certificate);
        save(store, "certificates.pfx", passphrase);
    }

    static void save(KeyStore store, String name, char[] passphrase) throws Exception {
        try (var file = Files.newOutputStream(Path.of(name))) {
            store.store(file, passphrase);
        }
    }

    static byte[] openEnvelope(byte[] file) throws Exception {
        var data = ASN1Sequence.getInstance(ContentInfo.getInstance(file).getContent());
        var recipient = ASN1Sequence.getInstance(ASN1Set.getInstance(data.getObjectAt(1)).getObjectAt(0));
        var content = ASN1Sequence.getInstance(data.getObjectAt(2));
        var iv = octets(AlgorithmIdentifier.getInstance(content.getObjectAt(1)).getParameters());
        var encrypted = ASN1OctetString.getInstance((ASN1TaggedObject) content.getObjectAt(2), false);
        return cbc(decryptDer(octets(recipient.getObjectAt(3))), iv, encrypted.getOctets());
    }

    static byte[] decryptDer(byte[] file) throws Exception {
        var fields = ASN1Sequence.getInstance(file).toArray();
        var raw = new java.io.ByteArrayOutputStream();
        raw.write(4);
        for (int i = 0; i < 2; i++) {
            raw.write(BigIntegers.asUnsignedByteArray(32, ASN1Integer.getInstance(fields[i]).getValue()));
        }
        raw.write(octets(fields[2]));
        raw.write(octets(fields[3]));
        return decrypt(SM2Engine.Mode.C1C3C2, raw.toByteArray());
    }

    static byte[] decrypt(SM2Engine.Mode order, byte[] ciphertext) throws Exception {
        var engine = new SM2Engine(order);
        engine.init(false, ECUtil.generatePrivateKeyParameter(key));
        return engine.processBlock(ciphertext, 0, ciphertext.length);
    }

    static byte[] cbc(byte[] key, byte[] iv, byte[] ciphertext) throws Exception {
        var cipher = Cipher.getInstance("SM4/CBC/PKCS7Padding", "BC");
        cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(key, "SM4"), new IvParameterSpec(iv));
        return cipher.doFinal(ciphertext);
    }

    static byte[] octets(Object value) {
        return ASN1OctetString.getInstance(value).getOctets();
    }

    static void expect(byte[] plaintext) throws Exception {
        if (!Arrays.equals(plaintext, read("long.txt"))) throw new AssertionError("another plaintext");
    }

    static byte[] read(String name) throws Exception {
        return Files.readAllBytes(Path.of(name));
    }
}
