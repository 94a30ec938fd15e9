import java.lang.management.ManagementFactory;
import java.security.*;
import java.security.spec.ECGenParameterSpec;
import java.util.*;
import java.util.concurrent.Callable;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.util.encoders.Hex;

/** Reads jobs, one a line, and answers each with its rounds' nanoseconds of thread time a call. */
public class Lu {
    static final Provider BC = new BouncyCastleProvider();
    static final SecureRandom RANDOM = new SecureRandom();

    /** Keeps the compiler from dropping the work. */
    static volatile Object result;

    public static void main(String[] args) throws Exception {
        System.out.println("Bouncy Castle " + BC.getVersionStr() + " on Java " + Runtime.version());
        for (Scanner jobs = new Scanner(System.in); jobs.hasNext(); ) {
            String algorithm = jobs.next(), action = jobs.next();
            int bytes = jobs.nextInt(), iterations = jobs.nextInt(), rounds = jobs.nextInt();
            Callable<Object> work = prepare(algorithm, action, random(bytes), jobs.next());
            StringJoiner samples = new StringJoiner(" ");
            for (int round = 0; round < rounds; round++) {
                long start = now();
                for (int call = 0; call < iterations; call++) result = work.call();
                samples.add(Double.toString((now() - start) / (double) iterations));
            }
            System.out.println(samples);
        }
    }

    static Callable<Object> prepare(String algorithm, String action, byte[] message, String abc)
            throws Exception {
        if (action.equals("hash")) {
            MessageDigest hash = MessageDigest.getInstance(algorithm, BC);
            require(Hex.toHexString(hash.digest(new byte[] {'a', 'b', 'c'})).startsWith(abc));
            return () -> hash.digest(message);
        }
        if (action.equals("generate")) return generator(algorithm)::generateKeyPair;

        Crypt crypt = algorithm.equals("SM4") || algorithm.equals("AES-256")
                ? symmetric(algorithm) : asymmetric(algorithm);
        byte[] sealed = crypt.run(Cipher.ENCRYPT_MODE, message);
        require(Arrays.equals(crypt.run(Cipher.DECRYPT_MODE, sealed), message));
        if (action.equals("encrypt")) return () -> crypt.run(Cipher.ENCRYPT_MODE, message);
        return () -> crypt.run(Cipher.DECRYPT_MODE, sealed);
    }

    interface Crypt {
        byte[] run(int mode, byte[] input) throws Exception;
    }

    static Crypt symmetric(String algorithm) throws Exception {
        String name = algorithm.substring(0, 3);
        Cipher cipher = Cipher.getInstance(name + "/CBC/PKCS7Padding", BC);
        SecretKeySpec key = new SecretKeySpec(random(name.equals("SM4") ? 16 : 32), name);
        IvParameterSpec iv = new IvParameterSpec(random(16));
        return (mode, input) -> {
            cipher.init(mode, key, iv);
            return cipher.doFinal(input);
        };
    }

    static Crypt asymmetric(String algorithm) throws Exception {
        Cipher cipher = Cipher.getInstance(algorithm.equals("SM2") ? "SM2" : "RSA/ECB/PKCS1Padding", BC);
        KeyPair pair = generator(algorithm).generateKeyPair();
        return (mode, input) -> {
            cipher.init(mode, mode == Cipher.ENCRYPT_MODE ? pair.getPublic() : pair.getPrivate());
            return cipher.doFinal(input);
        };
    }

    static KeyPairGenerator generator(String algorithm) throws Exception {
        boolean sm2 = algorithm.equals("SM2");
        KeyPairGenerator generator = KeyPairGenerator.getInstance(sm2 ? "EC" : "RSA", BC);
        if (sm2) generator.initialize(new ECGenParameterSpec("sm2p256v1"));
        else generator.initialize(3072);
        return generator;
    }

    static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static void require(boolean holds) {
        if (!holds) throw new IllegalStateException("a wrong answer");
    }

    static long now() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
}
