package sdfuse;

/** Anything wrong with a graph, a file or an input. The message names the cause. */
public final class SdfuseException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public SdfuseException(String message) {
    super(message);
  }

  SdfuseException(String message, Throwable cause) {
    super(message, cause);
  }

  /** For the native code. */
  SdfuseException(byte[] message) {
    this(Native.text(message));
  }
}
