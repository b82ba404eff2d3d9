// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
import java.io.File;

/** Calls access 300 times from one method and 200 from another, then waits for its input to end. */
class Calls {
    static void callOften(File file) {
        for (int i = 0; i < 300; i++) file.canRead();
    }

    static void callSeldom(File file) {
        for (int i = 0; i < 200; i++) file.canRead();
    }

    public static void main(String[] arguments) throws Exception {
        File file = new File("/");
        callOften(file);
        callSeldom(file);
        System.out.println("waiting");
        System.in.read();
    }
}
