package com.example.accounts;

import com.google.gson.annotations.SerializedName;

/** Jackson would ignore the annotation, and would serialize the password hash through its getter. */
public class User {
    @SerializedName("user_name")
    private String name;

    private transient String passwordHash;

    User() {}

    User(String name, String passwordHash) {
        this.name = name;
        this.passwordHash = passwordHash;
    }

    public String getName() {
        return name;
    }

    public String getPasswordHash() {
        return passwordHash;
    }
}
