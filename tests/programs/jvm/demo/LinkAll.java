package demo;

import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.TreeSet;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Links, and so verifies, every class of the JDK and those that its arguments name. It prints those that fail. */
public final class LinkAll {
    static TreeSet<String> classFiles() throws IOException {
        TreeSet<String> files = new TreeSet<>();
        Path oldLibrary = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
        if (Files.exists(oldLibrary)) {
            try (ZipFile library = new ZipFile(oldLibrary.toFile())) {
                library.stream().map(ZipEntry::getName).forEach(files::add);
            }
        } else {
            try (Stream<Path> paths = Files.walk(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules"))) {
                paths.filter(path -> path.getNameCount() > 2)
                    .forEach(path -> files.add(path.subpath(2, path.getNameCount()).toString()));
            }
        }
        files.removeIf(file -> !file.endsWith(".class") || file.equals("module-info.class"));
        return files;
    }

    /** HotSpot links a class to list its members, and doesn't initialise it. Returns how many methods it has. */
    static int link(String name) {
        try {
            Class<?> type = Class.forName(name, false, ClassLoader.getSystemClassLoader());
            return type.getDeclaredConstructors().length + type.getDeclaredMethods().length;
        } catch (ClassNotFoundException | LinkageError e) {
            System.out.println(name + " " + e.getClass().getName());
            return 0;
        }
    }

    public static void main(String[] arguments) throws IOException {
        int methods = 0;
        for (String file : classFiles())
            methods += link(file.substring(0, file.lastIndexOf('.')).replace('/', '.'));
        for (String name : arguments)
            methods += link(name);
        System.out.println("linked methods " + methods);
        System.out.println(new java.sql.Timestamp(0).getNanos());
    }
}
