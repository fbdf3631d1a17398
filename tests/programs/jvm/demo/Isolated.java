package demo;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** A class loader that delegates only java.*, and keeps a list of what it was asked for. */
final class Isolated extends ClassLoader {
    final List<String> requests = new ArrayList<>();
    private final String folder;

    /** With no folder, it reads the class path. */
    Isolated(String folder) {
        super(null);
        this.folder = folder;
    }

    byte[] read(String name) throws ClassNotFoundException {
        String path = name.replace('.', '/').concat(".class");
        try (InputStream in =
                 folder == null ? getSystemResourceAsStream(path) : new FileInputStream(folder + "/" + path)) {
            if (in == null)
                throw new ClassNotFoundException(name);
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            byte[] buffer = new byte[8192];
            for (int length; (length = in.read(buffer)) > 0;)
                bytes.write(buffer, 0, length);
            return bytes.toByteArray();
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    Class<?> define(String name, byte[] bytes) {
        return defineClass(name, bytes, 0, bytes.length);
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        requests.add(name);
        return name.startsWith("java.") ? super.loadClass(name, resolve) : define(name, read(name));
    }

    static IntUnaryOperator instantiate(Class<?> operator) throws ReflectiveOperationException {
        return (IntUnaryOperator) operator.getConstructor().newInstance();
    }
}
