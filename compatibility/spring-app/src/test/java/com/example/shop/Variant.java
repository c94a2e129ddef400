package com.example.shop;

import java.util.List;

/** What the build was asked for. Tests go by this rather than by the classpath, so that they can check the classpath. */
final class Variant {
    private Variant() {}

    static boolean has(String profile) {
        return List.of(System.getProperty("shop.profiles", "").split(",")).contains(profile);
    }
}
